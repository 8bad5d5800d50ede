//! Targets, and which devices their code runs on.

use std::fmt;

/// Who makes a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Vendor {
    /// Its GPUs are reached through CUDA.
    Nvidia,
    /// Its GPUs are reached through HIP.
    Amd,
}

impl Vendor {
    pub(crate) const COUNT: usize = 2;

    pub(crate) fn driver(self) -> &'static str {
        match self {
            Self::Nvidia => "CUDA",
            Self::Amd => "HIP",
        }
    }
}

/// What an object was compiled for. It displays as `sm_90a` or `gfx942`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target(Kind);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Nvidia(Capability, Scope),
    Other(&'static str),
}

/// From the widest to the narrowest, which is also the order of preference.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Scope {
    Plain,
    Family,
    Exact,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Capability {
    pub major: u32,
    pub minor: u32,
}

impl Capability {
    const fn from_number(number: u32) -> Self {
        Self { major: number / 10, minor: number % 10 }
    }

    /// Whether it is a Tegra chip, as in a Jetson. Such a GPU runs only its own machine code, and
    /// no other GPU runs that. gpu-build has the same list.
    fn is_tegra(self) -> bool {
        matches!(self.number(), 32 | 53 | 62 | 72 | 87 | 88 | 101 | 110)
    }

    /// The spelling in a target list: 90 for 9.0.
    pub fn number(self) -> u32 {
        self.major * 10 + self.minor
    }
}

impl Target {
    pub(crate) const fn nvidia(number: u32, scope: Scope) -> Self {
        Self(Kind::Nvidia(Capability::from_number(number), scope))
    }

    pub(crate) const fn named(name: &'static str) -> Self {
        Self(Kind::Other(name))
    }

    /// The name of an AMD or a custom target.
    #[cfg(feature = "hip")]
    pub(crate) fn name(self) -> Option<&'static str> {
        match self.0 {
            Kind::Nvidia(..) => None,
            Kind::Other(name) => Some(name),
        }
    }

    /// Whether PTX for this target can be compiled for the device.
    pub(crate) fn ptx_serves(self, device: Capability) -> bool {
        match self.0 {
            Kind::Nvidia(own, Scope::Plain) => own <= device,
            // Jetson Thor is 10.1 to CUDA 12, and 11.0 to later drivers.
            Kind::Nvidia(own, _) if own.number() == 101 && device.number() == 110 => true,
            _ => self.cubin_serves(device),
        }
    }

    /// Whether machine code for this target runs on the device.
    pub(crate) fn cubin_serves(self, device: Capability) -> bool {
        match self.0 {
            Kind::Nvidia(own, Scope::Exact) => own == device,
            Kind::Nvidia(own, _) if own.is_tegra() || device.is_tegra() => own == device,
            Kind::Nvidia(own, _) => own.major == device.major && own <= device,
            Kind::Other(_) => false,
        }
    }

    /// Among the targets that serve a device, the greatest is the best.
    pub(crate) fn rank(self) -> Option<(Capability, Scope)> {
        match self.0 {
            Kind::Nvidia(capability, scope) => Some((capability, scope)),
            Kind::Other(_) => None,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Kind::Nvidia(capability, scope) => {
                let suffix = match scope {
                    Scope::Plain => "",
                    Scope::Family => "f",
                    Scope::Exact => "a",
                };
                f.pad(&format!("sm_{}{suffix}", capability.number()))
            }
            Kind::Other(name) => f.pad(name),
        }
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn served(serves: impl Fn(Capability) -> bool) -> Vec<u32> {
        let devices = [75, 80, 86, 87, 89, 90, 100, 101, 103, 110, 120];
        let serves = |number: &u32| serves(Capability::from_number(*number));
        devices.into_iter().filter(serves).collect()
    }

    #[test]
    fn plain_cubins_serve_their_generation_and_plain_ptx_serves_all_later_ones() {
        assert_eq!(served(|d| Target::nvidia(80, Scope::Plain).cubin_serves(d)), [80, 86, 89]);
        assert_eq!(served(|d| Target::nvidia(86, Scope::Plain).cubin_serves(d)), [86, 89]);
        assert_eq!(served(|d| Target::nvidia(103, Scope::Plain).ptx_serves(d)), [103, 110, 120]);
    }

    #[test]
    fn a_tegra_gpu_shares_ptx_and_no_machine_code() {
        assert_eq!(served(|d| Target::nvidia(87, Scope::Plain).cubin_serves(d)), [87]);
        assert_eq!(served(|d| Target::nvidia(100, Scope::Plain).cubin_serves(d)), [100, 103]);
        assert_eq!(served(|d| Target::nvidia(101, Scope::Plain).cubin_serves(d)), [101]);
        assert_eq!(
            served(|d| Target::nvidia(100, Scope::Plain).ptx_serves(d)),
            [100, 101, 103, 110, 120]
        );
        assert_eq!(served(|d| Target::nvidia(101, Scope::Family).ptx_serves(d)), [101, 110]);
    }

    #[test]
    fn exact_and_family_targets_never_serve_a_later_generation() {
        assert_eq!(served(|d| Target::nvidia(90, Scope::Exact).ptx_serves(d)), [90]);
        assert_eq!(served(|d| Target::nvidia(100, Scope::Exact).cubin_serves(d)), [100]);
        assert_eq!(served(|d| Target::nvidia(100, Scope::Family).ptx_serves(d)), [100, 103]);
        assert_eq!(served(|d| Target::named("gfx90a").ptx_serves(d)), [0; 0]);
    }
}
