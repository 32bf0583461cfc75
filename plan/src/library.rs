//! Library functions that never call back into the program, so that the map can leave them out.
//!
//! The lists go by name, not by attributes, which change with the compiler and its options.

use std::sync::LazyLock;

use provscope_trace::strands::hook;
use rustc_hash::FxHashMap;

use crate::CallKind;

/// How far a call to untraced code can lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// It only computes. The recorder need not know, and a counted loop may hold it.
    Pure,
    /// It may block or allocate. A program can still replace what it calls, such as
    /// `malloc`, so recording is muted during the call.
    Muted,
    /// It may run traced code or MPI.
    Open,
}

impl From<Reach> for CallKind {
    fn from(reach: Reach) -> Self {
        match reach {
            Reach::Pure => Self::Pure,
            Reach::Muted => Self::Muted,
            Reach::Open => Self::Open,
        }
    }
}

/// Each also stands for its `f` and `l` forms.
const MATH: &str = "
    acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2
    expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb ldexp lgamma llrint llround log
    log10 log1p log2 logb lrint lround modf nan nearbyint nextafter pow remainder remquo rint round
    scalbn sin sincos sinh sqrt tan tanh tgamma trunc isnan isinf finite __isnan __isinf __finite
    __fpclassify __signbit cabs cacos carg casin catan ccos ccosh cexp cimag clog conj cpow creal
    csin csinh csqrt ctan ctanh";

const PURE: &str = "
    alloca abs labs llabs div ldiv lldiv ffs htonl htons ntohl ntohs
    bcmp bcopy bzero memchr memcmp memcpy memmove mempcpy memrchr memset stpcpy stpncpy strcasecmp
    strcat strchr strcmp strcpy strcspn strlen strncasecmp strncat strncmp strncpy strnlen strpbrk
    strrchr strspn strstr wcslen wmemchr wmemcmp wmemcpy wmemmove wmemset
    isalnum isalpha isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper
    isxdigit tolower toupper __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc __errno_location
    __muldc3 __mulsc3 __mulxc3 __multc3 __divdc3 __divsc3 __divxc3 __divtc3 __dynamic_cast";

/// Each also stands for its `64` and `_unlocked` forms.
const MUTED: &str = "
    aligned_alloc calloc free malloc memalign posix_memalign realloc strdup strndup mmap munmap
    _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvSt11align_val_t _ZdlPvmSt11align_val_t
    asprintf dprintf fprintf printf snprintf sprintf vasprintf vfprintf vprintf vsnprintf vsprintf
    fscanf scanf sscanf vfscanf vsscanf perror strerror
    clearerr fclose fdopen feof ferror fflush fgetc fgets fileno fopen fputc fputs fread freopen
    fseek fseeko ftell ftello fwrite getc getchar getdelim getline putc putchar puts remove rename
    rewind setbuf setvbuf ungetc
    access close fstat fsync lseek mkdir open pread pwrite read stat unlink write
    atof atoi atol atoll strtod strtof strtol strtold strtoll strtoul strtoull strtok strtok_r
    drand48 erand48 lrand48 rand rand_r random srand srand48 srandom
    clock clock_gettime getrusage gettimeofday time times nanosleep sleep usleep sched_yield
    getenv gethostname getpid sysconf abort __assert_fail
    __cxa_allocate_exception __cxa_free_exception __cxa_begin_catch __cxa_get_exception_ptr
    __cxa_guard_abort __cxa_guard_acquire __cxa_guard_release __cxa_atexit atexit
    MPI_Comm_rank MPI_Comm_size MPI_Comm_remote_size MPI_Comm_test_inter MPI_Comm_compare
    MPI_Get_count MPI_Get_elements MPI_Get_address MPI_Get_processor_name MPI_Get_version
    MPI_Type_size MPI_Type_get_extent MPI_Initialized MPI_Finalized MPI_Query_thread
    MPI_Is_thread_main MPI_Wtick MPI_Cart_rank MPI_Cart_coords MPI_Cart_shift MPI_Cart_get
    MPI_Dims_create MPI_Group_rank MPI_Group_size MPI_Error_string MPI_Error_class
    MPI_Test_cancelled MPI_Comm_c2f MPI_Comm_f2c";

/// How the names start, after `_gfortran_`, of what computes in place.
const FORTRAN_PURE: &str = "
    pow_ compare_string string_len_trim string_index string_scan string_verify select_string
    associated size adjust concat_string is_extension_of ishftc is_contiguous";

/// The same for what runs the program's own input and output procedures, or its exit handlers.
const FORTRAN_OPEN: &str = "transfer_derived stop_ error_stop_ exit_ caf_";

/// The replay of MPI calls under a mutex must be told of these calls.
pub const MUTEX_CALLS: [(&str, u64); 6] = [
    ("pthread_mutex_lock", hook::LOCK),
    ("pthread_mutex_unlock", hook::UNLOCK),
    ("pthread_cond_wait", hook::WAIT),
    ("pthread_cond_timedwait", hook::WAIT),
    ("pthread_cond_clockwait", hook::WAIT),
    (
        "_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE",
        hook::WAIT,
    ),
];

pub const ALLOCATOR: &str = "malloc calloc realloc free aligned_alloc memalign posix_memalign";

static KNOWN: LazyLock<FxHashMap<String, Reach>> = LazyLock::new(|| {
    let lists: [(&str, &[&str], Reach); 3] = [
        (MATH, &["", "f", "l"], Reach::Pure),
        (PURE, &[""], Reach::Pure),
        (MUTED, &["", "64", "_unlocked"], Reach::Muted),
    ];
    let mut known = FxHashMap::default();
    for (names, endings, reach) in lists {
        for name in names.split_whitespace() {
            known.extend(endings.iter().map(|end| (format!("{name}{end}"), reach)));
        }
    }
    known
});

/// The reach of a function that another object defines.
pub fn reach(name: &str) -> Reach {
    if let Some(name) = name.strip_prefix("_gfortran_") {
        let is_in = |list: &str| list.split_whitespace().any(|it| name.starts_with(it));
        let listed = [(FORTRAN_PURE, Reach::Pure), (FORTRAN_OPEN, Reach::Open)];
        return listed
            .iter()
            .find(|it| is_in(it.0))
            .map_or(Reach::Muted, |it| it.1);
    }
    match name.strip_prefix("llvm.") {
        Some("coro.resume" | "coro.destroy") => Reach::Open,
        Some(_) => Reach::Pure,
        None => *KNOWN.get(plain_name(name)).unwrap_or(&Reach::Open),
    }
}

/// glibc's headers rename functions by language version, and when they fortify.
fn plain_name(name: &str) -> &str {
    let fortified = || name.strip_prefix("__")?.strip_suffix("_chk");
    (name.strip_prefix("__isoc99_"))
        .or_else(|| name.strip_prefix("__isoc23_"))
        .or_else(fortified)
        .unwrap_or(name)
}

/// An untraced function that calls one of these still only computes, on every way that returns.
pub fn only_aborts(name: &str) -> bool {
    matches!(name, "abort" | "__assert_fail")
}

pub fn is_setjmp(name: &str) -> bool {
    let name = name.trim_start_matches('_');
    matches!(name, "setjmp" | "sigsetjmp" | "llvm.eh.sjlj.setjmp")
}

pub fn is_system_header(path: &str) -> bool {
    let directories = ["/usr/include/", "/include/c++/", "/lib/clang/", "/lib/gcc/"];
    directories.iter().any(|it| path.contains(it))
}
