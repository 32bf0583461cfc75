//! The table of MPI-IO. A file's name is no part of a call, since two runs seldom share one.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::Ordering::Relaxed;

use mpi_sys::{MPI_Info, MPI_MODE_CREATE, MPI_Offset};

use crate::record::accesses::{Arriving, Awaits, hash};
use crate::record::notes::{NO_DATA, inputs};
use crate::record::requests::key_of;
use crate::steer::mpi::accesses::{
    close, data, fetch, gives, make, names, note, open, pattern, with_status,
};
use crate::steer::mpi::scope::Scope;
use crate::sys::handles::*;

/// A pointer in every MPI.
type File = usize;
type Any = *mut c_void;

recorded!(FileOpen "File_open", (comm: MPI_Comm, name: *const c_char, mode: c_int, info: MPI_Info, file: *mut File),
|scope, real| {
    note(scope, mode);
    if mode & MPI_MODE_CREATE as c_int != 0 && !name.is_null() && !NO_DATA.load(Relaxed) {
        let name = CStr::from_ptr(name).to_bytes();
        inputs::named(name, OsStr::from_bytes(name).as_ref());
    }
    open(scope, comm, || *file, real)
});
recorded!(FileClose "File_close", (file: *mut File), |scope, real| close(scope, file.as_ref().copied(), real));
recorded!(FileSetSize "File_set_size", (file: File, size: MPI_Offset), |scope, real| {
    names(scope, file);
    note(scope, size);
    make(scope, real)
});
recorded!(FileSetView "File_set_view",
(file: File, start: MPI_Offset, unit: MPI_Datatype, tile: MPI_Datatype, form: *const c_char, info: MPI_Info),
|scope, real| {
    note(scope, (start, (!form.is_null()).then(|| CStr::from_ptr(form).to_bytes())));
    names(scope, file);
    pattern(scope, 1, unit);
    pattern(scope, 1, tile);
    make(scope, real)
});

macro_rules! seeks {
    ($($function:ident $name:literal)*) => {$(
        recorded!($function $name, (file: File, offset: MPI_Offset, whence: c_int), |scope, real| {
            names(scope, file);
            note(scope, (offset, whence));
            make(scope, real)
        });
    )*};
}
seeks!(FileSeek "File_seek" FileSeekShared "File_seek_shared");

/// Ranks race for the shared file pointer, and a replay cannot force who wins.
fn note_race(scope: &Scope) {
    let name = scope.call.function.name();
    if name.ends_with("_shared") {
        scope.state.session.uncontrolled(name);
    }
}

/// Each row has a function, its offset if it takes one, and its last argument.
macro_rules! writes {
    ($suffix:literal; $($function:ident $name:literal ($($at:ident)?) $($last:ident)?;)*) => {$(
        recorded!($function concat!($name, $suffix),
        (file: File, $($at: MPI_Offset,)? from: Buffer, count: Count, datatype: MPI_Datatype $(, $last: Any)?),
        |scope, real| {
            note_race(scope);
            names(scope, file);
            $(note(scope, $at);)?
            gives(scope, (from, count as _, datatype));
            make(scope, real)
        });
    )*};
}

macro_rules! reads {
    ($suffix:literal; $($function:ident $name:literal ($($at:ident)?);)*) => {$(
        recorded!($function concat!($name, $suffix),
        (file: File, $($at: MPI_Offset,)? to: Buffer, count: Count, datatype: MPI_Datatype, status: *mut MPI_Status),
        |scope, _, next| {
            note_race(scope);
            names(scope, file);
            $(note(scope, $at);)?
            let data = data(scope, (to, count as _, datatype));
            let real = |status| next(file, $($at,)? to, count, datatype, status);
            with_status(scope, status, real, |_, status| hash(&data, Some(status)))
        });
    )*};
}

/// A read without a request is a split collective.
macro_rules! later_reads {
    ($suffix:literal; $($function:ident $name:literal ($($at:ident)?) $($request:ident)?;)*) => {$(
        recorded!($function concat!($name, $suffix),
        (file: File, $($at: MPI_Offset,)? to: Buffer, count: Count, datatype: MPI_Datatype
         $(, $request: *mut MPI_Request)?),
        |scope, real| {
            note_race(scope);
            names(scope, file);
            $(note(scope, $at);)?
            let data = data(scope, (to, count as _, datatype));
            let awaits = || [$(Awaits::Request(key_of(*$request)),)? Awaits::File(file)][0];
            fetch(scope, Arriving { data, from: None }, awaits, real)
        });
    )*};
}

macro_rules! table {
    ($suffix:literal) => {
        writes! { $suffix;
            FileWrite "File_write" () status;
            FileWriteAll "File_write_all" () status;
            FileWriteShared "File_write_shared" () status;
            FileWriteOrdered "File_write_ordered" () status;
            FileWriteAt "File_write_at" (at) status;
            FileWriteAtAll "File_write_at_all" (at) status;
            FileIwrite "File_iwrite" () request;
            FileIwriteAll "File_iwrite_all" () request;
            FileIwriteShared "File_iwrite_shared" () request;
            FileIwriteAt "File_iwrite_at" (at) request;
            FileIwriteAtAll "File_iwrite_at_all" (at) request;
            FileWriteAllBegin "File_write_all_begin" ();
            FileWriteOrderedBegin "File_write_ordered_begin" ();
            FileWriteAtAllBegin "File_write_at_all_begin" (at);
        }
        reads! { $suffix;
            FileRead "File_read" ();
            FileReadAll "File_read_all" ();
            FileReadShared "File_read_shared" ();
            FileReadOrdered "File_read_ordered" ();
            FileReadAt "File_read_at" (at);
            FileReadAtAll "File_read_at_all" (at);
        }
        later_reads! { $suffix;
            FileIread "File_iread" () request;
            FileIreadAll "File_iread_all" () request;
            FileIreadShared "File_iread_shared" () request;
            FileIreadAt "File_iread_at" (at) request;
            FileIreadAtAll "File_iread_at_all" (at) request;
            FileReadAllBegin "File_read_all_begin" ();
            FileReadOrderedBegin "File_read_ordered_begin" ();
            FileReadAtAllBegin "File_read_at_all_begin" (at);
        }
    };
}
in_both_widths!(table);

macro_rules! ends_of_reads {
    ($($function:ident $name:literal)*) => {$(
        recorded!($function $name, (file: File, to: Buffer, status: *mut MPI_Status), |scope, _, next| {
            with_status(scope, status, |status| next(file, to, status), |scope, status| {
                scope.state.pending.arrived(Awaits::File(file), Some(status))
            })
        });
    )*};
}
ends_of_reads! {
    FileReadAllEnd "File_read_all_end"
    FileReadOrderedEnd "File_read_ordered_end"
    FileReadAtAllEnd "File_read_at_all_end"
}
