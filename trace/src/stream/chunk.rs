//! The header before each chunk's stored bytes.

use xxhash_rust::xxh3::xxh3_64;

/// A chunk that claims to hold more than this is refused.
pub const MAX_CHUNK_LEN: usize = 16 << 20;

pub(super) const HEADER_LEN: usize = 48;
const MAGIC: [u8; 3] = *b"PS2";

/// Which of a file's streams a chunk belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct StreamId {
    /// The kind of content. A reader skips the sections that it does not know.
    pub section: u32,
    /// Tells apart the streams of one section, such as those of two threads.
    pub number: u32,
}

impl StreamId {
    /// Every file has this stream, and ends with its closing chunk. It is the default.
    pub const MAIN: Self = Self::new(0, 0);

    pub const fn new(section: u32, number: u32) -> Self {
        Self { section, number }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Raw = 0,
    Lz4 = 1,
    Closing = 2,
    /// One pass shrinks by 255 at most, and a long loop deserves more.
    Lz4Twice = 3,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Header {
    pub stream: StreamId,
    pub kind: Kind,
    pub raw_len: u32,
    pub stored_len: u32,
    pub offset: u64,
    pub mark: u64,
    /// Of the stored bytes.
    pub checksum: u64,
}

/// How one version of the format writes chunk headers.
#[derive(Clone, Copy)]
pub(crate) struct Framing {
    pub header_len: usize,
    /// Gives `None` if the header is damaged.
    pub decode: fn(&[u8]) -> Option<Header>,
}

impl Framing {
    pub const CURRENT: Self = Self {
        header_len: HEADER_LEN,
        decode: Header::decode,
    };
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
        bytes[36..40].copy_from_slice(&self.stream.section.to_le_bytes());
        bytes[40..44].copy_from_slice(&self.stream.number.to_le_bytes());
        let own_checksum = xxh3_64(&bytes[..44]) as u32;
        bytes[44..].copy_from_slice(&own_checksum.to_le_bytes());
        bytes
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let word = |at| u32::from_le_bytes(field(bytes, at));
        let header = Self {
            stream: StreamId::new(word(36), word(40)),
            kind: *[Kind::Raw, Kind::Lz4, Kind::Closing, Kind::Lz4Twice]
                .get(usize::from(bytes[3]))?,
            raw_len: word(4),
            stored_len: word(8),
            offset: u64::from_le_bytes(field(bytes, 12)),
            mark: u64::from_le_bytes(field(bytes, 20)),
            checksum: u64::from_le_bytes(field(bytes, 28)),
        };
        (header.encode() == bytes).then_some(header)
    }

    /// Checks and unpacks the bytes that follow this header.
    pub fn unpack(&self, stored: Vec<u8>) -> Result<Vec<u8>, &'static str> {
        if xxh3_64(&stored) != self.checksum {
            return Err("a chunk fails its checksum");
        }
        let unpack = |bytes: &[u8]| lz4_flex::block::decompress(bytes, self.raw_len as usize).ok();
        let raw = match self.kind {
            Kind::Lz4 => unpack(&stored),
            Kind::Lz4Twice => unpack(&stored).and_then(|once| unpack(&once)),
            Kind::Raw | Kind::Closing => Some(stored),
        };
        raw.filter(|raw| raw.len() == self.raw_len as usize)
            .ok_or("a chunk does not unpack to its stated size")
    }
}

pub(crate) fn field<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    std::array::from_fn(|i| bytes[at + i])
}
