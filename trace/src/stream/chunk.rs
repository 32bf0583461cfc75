//! The header before each chunk's stored bytes.

use xxhash_rust::xxh3::xxh3_64;

/// A chunk that claims to hold more than this is refused.
pub const MAX_CHUNK_LEN: usize = 16 << 20;

pub(super) const HEADER_LEN: usize = 40;
const MAGIC: [u8; 3] = *b"PSC";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Raw = 0,
    Lz4 = 1,
    Closing = 2,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub kind: Kind,
    pub raw_len: u32,
    pub stored_len: u32,
    pub offset: u64,
    pub mark: u64,
    /// Of the stored bytes.
    pub checksum: u64,
}

impl Header {
    pub fn encode(&self) -> [u8; HEADER_LEN] {
        let mut bytes = [0; HEADER_LEN];
        bytes[..3].copy_from_slice(&MAGIC);
        bytes[3] = self.kind as u8;
        bytes[4..8].copy_from_slice(&self.raw_len.to_le_bytes());
        bytes[8..12].copy_from_slice(&self.stored_len.to_le_bytes());
        bytes[12..20].copy_from_slice(&self.offset.to_le_bytes());
        bytes[20..28].copy_from_slice(&self.mark.to_le_bytes());
        bytes[28..36].copy_from_slice(&self.checksum.to_le_bytes());
        let own_checksum = xxh3_64(&bytes[..36]) as u32;
        bytes[36..].copy_from_slice(&own_checksum.to_le_bytes());
        bytes
    }

    pub fn decode(bytes: &[u8; HEADER_LEN]) -> Result<Self, String> {
        let kind = match bytes[3] {
            0 => Kind::Raw,
            1 => Kind::Lz4,
            _ => Kind::Closing,
        };
        let header = Self {
            kind,
            raw_len: u32::from_le_bytes(field(bytes, 4)),
            stored_len: u32::from_le_bytes(field(bytes, 8)),
            offset: u64::from_le_bytes(field(bytes, 12)),
            mark: u64::from_le_bytes(field(bytes, 20)),
            checksum: u64::from_le_bytes(field(bytes, 28)),
        };
        if header.encode() != *bytes {
            return Err("a chunk header is damaged".into());
        }
        if header.raw_len.max(header.stored_len) as usize > MAX_CHUNK_LEN {
            return Err(format!(
                "a chunk is larger than the limit of {} MiB",
                MAX_CHUNK_LEN >> 20
            ));
        }
        Ok(header)
    }

    /// Checks and unpacks the bytes that follow this header.
    pub fn unpack(&self, stored: Vec<u8>) -> Result<Vec<u8>, &'static str> {
        if xxh3_64(&stored) != self.checksum {
            return Err("a chunk fails its checksum");
        }
        let raw = match self.kind {
            Kind::Lz4 => lz4_flex::block::decompress(&stored, self.raw_len as usize).ok(),
            Kind::Raw | Kind::Closing => Some(stored),
        };
        raw.filter(|raw| raw.len() == self.raw_len as usize)
            .ok_or("a chunk does not unpack to its stated size")
    }
}

pub(super) fn field<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    std::array::from_fn(|i| bytes[at + i])
}
