//! Lets two versions of LLVM live in one process.
//!
//! GCC marks the statics of inline functions as *unique*, and the dynamic loader then keeps one of each name for the whole
//! process, whatever its version or the library that asks. conda-forge builds LLVM with GCC. So once lavapipe is loaded,
//! PoCL's older LLVM would use the tables of lavapipe's, and abort on its first kernel. A weak symbol stays within the
//! libraries that were loaded together.

use std::fs;
use std::path::Path;

use crate::Result;

const DYNAMIC_SYMBOLS: usize = 11;
const SYMBOL_BYTES: usize = 24;
const WEAK: u8 = 2;
const UNIQUE: u8 = 10;

/// Makes the unique symbols of each LLVM in a folder weak, unless they are already.
pub fn isolate_llvm(libraries: &Path) -> Result<()> {
    for entry in fs::read_dir(libraries)? {
        let entry = entry?;
        let is_llvm = (entry.file_name().to_string_lossy()).starts_with("libLLVM.so");
        if !(is_llvm && entry.file_type()?.is_file()) {
            continue;
        }
        let path = entry.path();
        let mut image = fs::read(&path)?;
        let changed = weaken(&mut image);
        if changed.ok_or_else(|| format!("{} is no 64-bit ELF library", path.display()))? > 0 {
            // The file is a hard link into conda's cache of packages, and may be in use.
            let copy = libraries.join("weakened.tmp");
            fs::write(&copy, image)?;
            fs::set_permissions(&copy, entry.metadata()?.permissions())?;
            fs::rename(copy, path)?;
        }
    }
    Ok(())
}

/// Gives the number of symbols that it has changed in a little-endian ELF64 image.
fn weaken(image: &mut [u8]) -> Option<usize> {
    let number = |image: &[u8], at: usize, bytes: usize| {
        let digits = image.get(at..)?.get(..bytes)?.iter().rev();
        Some(digits.fold(0, |number, &digit| number << 8 | usize::from(digit)))
    };
    image.starts_with(b"\x7fELF\x02\x01").then_some(())?;
    let (sections, size) = (number(image, 0x28, 8)?, number(image, 0x3a, 2)?);
    let mut changed = 0;
    for index in 0..number(image, 0x3c, 2)? {
        let section = image.get(sections..)?.get(index * size..)?;
        if number(section, 4, 4)? != DYNAMIC_SYMBOLS {
            continue;
        }
        let (start, length) = (number(section, 0x18, 8)?, number(section, 0x20, 8)?);
        let symbols = image.get_mut(start..)?.get_mut(..length)?;
        for symbol in symbols.chunks_exact_mut(SYMBOL_BYTES) {
            // The binding is the upper half of this byte, and the type the lower.
            if symbol[4] >> 4 == UNIQUE {
                symbol[4] = WEAK << 4 | symbol[4] & 0xf;
                changed += 1;
            }
        }
    }
    Some(changed)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::isolate_llvm;

    /// A header, one section's header, and two symbols with these bindings and types.
    fn library(symbols: [u8; 2]) -> Vec<u8> {
        let mut image = vec![0; 176];
        image[..6].copy_from_slice(b"\x7fELF\x02\x01");
        let header = [(0x28, 64), (0x3a, 64), (0x3c, 1)];
        for (at, byte) in [header, [(68, 11), (88, 128), (96, 48)]].concat() {
            image[at] = byte;
        }
        [image[132], image[156]] = symbols;
        image
    }

    #[test]
    fn only_llvms_unique_symbols_change_and_not_in_its_other_links() {
        let folder = xshell::Shell::new().unwrap().create_temp_dir().unwrap();
        let [llvm, cached] = ["libLLVM.so.23.1", "cached"].map(|name| folder.path().join(name));
        fs::write(&cached, library([0x12, 0xa1])).unwrap();
        fs::hard_link(&cached, &llvm).unwrap();
        isolate_llvm(folder.path()).unwrap();
        assert_eq!(fs::read(&llvm).unwrap(), library([0x12, 0x21]));
        assert_eq!(fs::read(&cached).unwrap(), library([0x12, 0xa1]));

        fs::write(&llvm, &library([0, 0])[..150]).unwrap();
        assert!(isolate_llvm(folder.path()).is_err());
    }
}
