//! The encoding in which NVIDIA's tools take paths. On Windows that is the system's code page.

/// `None` if the code page lacks one of the characters.
pub fn encode(text: &str) -> Option<Vec<u8>> {
    // A missing character becomes `?`, or one that looks like it.
    Some(system::encode(text)).filter(|bytes| system::decode(bytes) == text)
}

pub use system::short_path;

#[cfg(not(windows))]
mod system {
    pub fn short_path(path: std::path::PathBuf) -> std::path::PathBuf {
        path
    }

    pub fn encode(text: &str) -> Vec<u8> {
        text.into()
    }

    pub fn decode(bytes: &[u8]) -> String {
        String::from_utf8_lossy(bytes).into_owned()
    }
}

#[cfg(windows)]
mod system {
    use std::ffi::OsString;
    use std::os::windows::ffi::{OsStrExt, OsStringExt};
    use std::path::PathBuf;
    use std::ptr::{null, null_mut};

    const CP_ACP: u32 = 0;

    // These are their types in stringapiset.h and fileapi.h.
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetShortPathNameW(long: *const u16, short: *mut u16, room: u32) -> u32;
        fn MultiByteToWideChar(
            page: u32,
            flags: u32,
            from: *const u8,
            from_length: i32,
            to: *mut u16,
            room: i32,
        ) -> i32;
        fn WideCharToMultiByte(
            page: u32,
            flags: u32,
            from: *const u16,
            from_length: i32,
            to: *mut u8,
            room: i32,
            default: *const u8,
            used_default: *mut i32,
        ) -> i32;
    }

    /// The path of an existing file with the short names that most drives also keep, which have no spaces
    /// and fit the code page.
    pub fn short_path(path: PathBuf) -> PathBuf {
        let long = Vec::from_iter(path.as_os_str().encode_wide().chain([0]));
        let mut short = [0; 260];
        // SAFETY: the first string ends in a NUL, and the second has the room given.
        let written =
            unsafe { GetShortPathNameW(long.as_ptr(), short.as_mut_ptr(), short.len() as u32) };
        let short = short.get(..written as usize).filter(|short| !short.is_empty());
        short.map_or(path, |short| OsString::from_wide(short).into())
    }

    fn length<T>(items: &[T]) -> i32 {
        items.len().try_into().unwrap_or(i32::MAX)
    }

    pub fn encode(text: &str) -> Vec<u8> {
        let wide = Vec::from_iter(text.encode_utf16());
        let mut bytes = vec![0; 4 * wide.len()];
        let (to, room) = (bytes.as_mut_ptr(), length(&bytes));
        // SAFETY: both buffers have at least the lengths given, and the last two pointers may be null.
        let written = unsafe {
            WideCharToMultiByte(
                CP_ACP,
                0,
                wide.as_ptr(),
                length(&wide),
                to,
                room,
                null(),
                null_mut(),
            )
        };
        bytes.truncate(written as usize);
        bytes
    }

    pub fn decode(bytes: &[u8]) -> String {
        let mut wide = vec![0; bytes.len()];
        let (to, room) = (wide.as_mut_ptr(), length(&wide));
        // SAFETY: both buffers have at least the lengths given.
        let written =
            unsafe { MultiByteToWideChar(CP_ACP, 0, bytes.as_ptr(), length(bytes), to, room) };
        String::from_utf16_lossy(&wide[..written as usize])
    }
}
