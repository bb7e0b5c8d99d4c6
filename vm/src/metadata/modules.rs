//! Which module each class belongs to.

use jitra_bytecode::Text;

use super::{ClassRef, Loader, Package, Traits};

pub const BASE_MODULE: &str = "java.base";

/// Until modules exist, every class is in the base one.
fn early_module() -> Option<Text<'static>> {
    let is_early = Loader::boot().packages.get("java/lang".into()).is_none();
    is_early.then_some(BASE_MODULE.into())
}

impl Loader {
    /// The boot loader's module that holds a package.
    pub fn boot_module_of(package: Text) -> Option<Text<'static>> {
        let package = Loader::boot().packages.get(package);
        package
            .map(|package| package.module_name)
            .or_else(early_module)
    }
}

impl ClassRef {
    /// Its package, if it is in a named module.
    pub fn package(self) -> Option<&'static Package> {
        let class = self.innermost();
        let name = if class.is(Traits::PRIMITIVE) {
            "java/lang".into()
        } else {
            class.name.package()
        };
        class.loader.packages.get(name)
    }

    pub fn module_name(self) -> Option<Text<'static>> {
        self.package()
            .map(|package| package.module_name)
            .or_else(early_module)
    }

    pub fn is_in_same_module(self, other: Self) -> bool {
        let module = |class: Self| class.package().map(|package| package.module);
        self.loader == other.loader && module(self) == module(other)
    }
}
