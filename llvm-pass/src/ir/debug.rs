//! Line tables.

use std::ffi::c_char;
use std::path::PathBuf;

use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;

use super::{Function, Instruction, non_null, text};

unsafe extern "C" {
    fn shim_file_md5(file: LLVMMetadataRef) -> *const c_char;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct File(pub(super) LLVMMetadataRef);

#[derive(Clone, Copy)]
pub struct Place {
    pub file: File,
    pub line: u32,
    pub column: u32,
}

impl File {
    /// The name as it was given to the compiler.
    pub fn name(self) -> String {
        let mut len = 0;
        text(llvm!(LLVMDIFileGetFilename(self.0, &mut len)), len as usize)
    }

    pub fn path(self) -> String {
        let mut len = 0;
        let start = llvm!(LLVMDIFileGetDirectory(self.0, &mut len));
        let path = PathBuf::from(text(start, len as usize)).join(self.name());
        std::path::absolute(&path)
            .unwrap_or(path)
            .display()
            .to_string()
    }

    pub fn md5(self) -> Option<[u8; 16]> {
        let digits = non_null(llvm!(shim_file_md5(self.0)).cast_mut())?;
        let sum = u128::from_str_radix(&text(digits, 32), 16).ok()?;
        Some(sum.to_be_bytes())
    }
}

impl Function {
    pub fn place(self) -> Option<Place> {
        let subprogram = non_null(llvm!(LLVMGetSubprogram(self.0)))?;
        Some(Place {
            file: File(non_null(llvm!(LLVMDIScopeGetFile(subprogram)))?),
            line: llvm!(LLVMDISubprogramGetLine(subprogram)),
            column: 0,
        })
    }
}

impl Instruction {
    pub fn place(self) -> Option<Place> {
        let location = non_null(llvm!(LLVMInstructionGetDebugLoc(self.0)))?;
        let file = llvm!(LLVMDIScopeGetFile(LLVMDILocationGetScope(location)));
        let place = Place {
            file: File(non_null(file)?),
            line: llvm!(LLVMDILocationGetLine(location)),
            column: llvm!(LLVMDILocationGetColumn(location)),
        };
        (place.line != 0).then_some(place)
    }
}
