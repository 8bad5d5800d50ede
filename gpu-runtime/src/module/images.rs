//! Picks a module's image for a device, gives it to the driver once, and explains refusals.

use std::any::Any;
use std::sync::{Mutex, PoisonError};

use super::Module;
use crate::backend::Backend;
use crate::device::Device;
use crate::error::{Error, list};
use crate::object::Object;

/// The loaded images of one module. They are never unloaded.
pub(super) struct Libraries(Mutex<Vec<Loaded>>);

struct Loaded {
    image_index: usize,
    /// `None` if it serves every device of its vendor.
    ordinal: Option<usize>,
    /// The back end's `Library`.
    library: Box<dyn Any + Send>,
}

impl Libraries {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }
}

impl Module {
    /// The object that the device runs best, with the index of the image that holds it.
    pub(super) fn select<B: Backend>(&self, device: &Device) -> Option<(usize, &'static Object)> {
        let mut candidates = Vec::new();
        for (image_index, image) in self.table.images.iter().enumerate() {
            for object in image.objects.iter().map(|index| &self.table.objects[*index]) {
                candidates.extend(
                    B::fitness(object, device).map(|fitness| (fitness, (image_index, object))),
                );
            }
        }
        candidates.into_iter().max_by(|a, b| a.0.cmp(&b.0)).map(|(_, chosen)| chosen)
    }

    /// The loaded image for the device, whose context must be current.
    pub(crate) fn library<B: Backend>(&self, device: &Device) -> Result<B::Library, Error> {
        let (image_index, _) =
            self.select::<B>(device).ok_or_else(|| self.no_image::<B>(device))?;
        let ordinal = B::LOADS_FOR_EACH_DEVICE.then_some(device.ordinal);
        // The lock is held while the driver loads, so that racing threads load an image once.
        let mut loaded = self.libraries.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known =
            loaded.iter().find(|one| (one.image_index, one.ordinal) == (image_index, ordinal));
        if let Some(library) = known.and_then(|known| known.library.downcast_ref()) {
            return Ok(*library);
        }
        // SAFETY: whoever made the module promised the same of each image.
        let library = unsafe { B::load(self.table.images[image_index].bytes) };
        let library = library.map_err(|fault| self.explain::<B>(self.name(), fault, device))?;
        loaded.push(Loaded { image_index, ordinal, library: Box::new(library) });
        Ok(library)
    }

    /// A driver may load lazily, so any call about a kernel or global may report a bad image.
    pub(crate) fn explain<B: Backend>(
        &self,
        subject: &'static str,
        fault: B::Fault,
        device: &Device,
    ) -> Error {
        match B::refusal(fault, device, self.table.toolkit) {
            Some(reason) => Error::NoImage { module: self.name(), reason },
            None => B::error(fault, Some(subject)),
        }
    }

    fn no_image<B: Backend>(&self, device: &Device) -> Error {
        let holds = match self.objects() {
            [] => "the build's target list left it with no target".to_owned(),
            objects => format!("it holds {}", list(objects)),
        };
        let target = device.chip.target();
        let cure = B::special_cure().unwrap_or_else(|| match self.table.requirement {
            Some(needs) => format!(
                "The module needs {needs}: run it on such a GPU, and keep that GPU in the \
                 build's list (`archs` or GPU_BUILD_ARCHS)"
            ),
            None => format!(
                "Rebuild with {target} in the target list, for example GPU_BUILD_ARCHS={target}"
            ),
        });
        Error::NoImage {
            module: self.name(),
            reason: format!("has no code for {device}: {holds}. {cure}"),
        }
    }
}
