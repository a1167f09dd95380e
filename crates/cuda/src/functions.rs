//! Tables of a library's functions.
//!
//! cudarc's own wrappers panic on the first call of a function that the library lacks, and give results as enums, which
//! cannot hold the codes of a newer release. A table finds all its functions at once and gives plain codes. The compiler
//! checks each signature against cudarc's bindings.

/// Declares a table. Each method gives the error `$failure { call, code }` unless the code is 0.
macro_rules! functions {
    (
        $(#[$doc:meta])*
        struct $table:ident fails with $failure:ident;
        $(fn $name:ident($($argument:ident: $ty:ty),* $(,)?);)*
    ) => {
        $(#[$doc])*
        #[expect(non_snake_case)]
        pub(crate) struct $table {
            $($name: unsafe extern "C" fn($($ty),*) -> std::ffi::c_uint,)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl $table {
            /// The error names a function that is missing.
            ///
            /// # Safety
            ///
            /// The library is the one that the bindings describe, and stays loaded while the table is used.
            unsafe fn of(library: &libloading::Library) -> Result<Self, &'static str> {
                Ok(Self {
                    // SAFETY: the signature is that of the bindings.
                    $($name: *unsafe { library.get(stringify!($name)) }.map_err(|_| stringify!($name))?,)*
                })
            }

            $(
                pub(crate) unsafe fn $name(&self, $($argument: $ty),*) -> Result<(), $failure> {
                    const _: unsafe fn($($ty),*) -> Code = sys::$name;
                    // SAFETY: the caller keeps the function's rules.
                    match unsafe { (self.$name)($($argument),*) } {
                        0 => Ok(()),
                        code => Err($failure { call: stringify!($name), code }),
                    }
                }
            )*
        }
    };
}

pub(crate) use functions;

/// What a function leaves in its result parameter, which starts as `blank`.
pub(crate) fn output<T, E>(
    mut blank: T,
    call: impl FnOnce(*mut T) -> Result<(), E>,
) -> Result<T, E> {
    call(&raw mut blank).map(|()| blank)
}

/// The text in a buffer, up to its first NUL.
pub(crate) fn text(bytes: &[u8]) -> String {
    let end = bytes.iter().position(|&byte| byte == 0);
    String::from_utf8_lossy(&bytes[..end.unwrap_or(bytes.len())])
        .trim()
        .into()
}
