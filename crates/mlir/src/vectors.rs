//! The vector registers of this CPU.

use std::env;

/// The setting that caps the width of vectors.
const SETTING: &str = "LANEWORK_MLIR_VECTOR_BITS";

/// A family of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Vectors {
    pub(crate) name: &'static str,
    pub(crate) bits: u32,
    pub(crate) registers: u32,
    /// The end of LLVM's list of features, which switches the wider families off.
    pub(crate) without: &'static str,
}

impl Vectors {
    /// The families that this CPU has, the best first.
    #[cfg(target_arch = "x86_64")]
    pub(crate) fn available() -> Vec<Self> {
        let mut families = Vec::new();
        if is_x86_feature_detected!("avx512f") {
            families.push(Self::new("AVX-512", 512, 32, ""));
        }
        if is_x86_feature_detected!("avx2") {
            families.push(Self::new("AVX2", 256, 16, ",-avx512f"));
        }
        if is_x86_feature_detected!("avx") {
            families.push(Self::new("AVX", 256, 16, ",-avx2"));
        }
        families.push(Self::new("SSE", 128, 16, ",-avx"));
        families
    }

    /// The families that this CPU has, the best first.
    #[cfg(not(target_arch = "x86_64"))]
    pub(crate) fn available() -> Vec<Self> {
        let neon = cfg!(target_arch = "aarch64").then(|| Self::new("NEON", 128, 32, ""));
        neon.into_iter().collect()
    }

    /// The best family that the setting allows, or the reason that there is none and the remedy.
    pub(crate) fn chosen() -> Result<Self, (String, String)> {
        let cap = env::var_os(SETTING).unwrap_or_default();
        Self::within(cap.to_string_lossy().trim())
    }

    fn within(cap: &str) -> Result<Self, (String, String)> {
        let bits = match cap {
            "128" => 128,
            "256" => 256,
            "512" | "" => u32::MAX,
            _ => {
                let remedy = format!("set {SETTING} to 128, 256 or 512, or unset it");
                return Err((format!("{SETTING} is `{cap}`"), remedy));
            }
        };
        let mut families = Self::available().into_iter();
        families.find(|family| family.bits <= bits).ok_or_else(|| {
            let reason = format!("it runs on x86-64 and AArch64, not {}", env::consts::ARCH);
            (reason, "use another runtime".to_owned())
        })
    }

    const fn new(name: &'static str, bits: u32, registers: u32, without: &'static str) -> Self {
        Self {
            name,
            bits,
            registers,
            without,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Vectors;

    #[test]
    fn the_cap_narrows_vectors() {
        assert_eq!(Vectors::within(""), Ok(Vectors::available()[0]));
        assert_eq!(Vectors::within("128").map(|vectors| vectors.bits), Ok(128));
    }

    #[test]
    fn a_bad_cap_lists_the_good_ones() {
        let (reason, remedy) = Vectors::within("wide").unwrap_err();
        assert_eq!(reason, "LANEWORK_MLIR_VECTOR_BITS is `wide`");
        assert!(remedy.contains("128, 256 or 512"));
    }
}
