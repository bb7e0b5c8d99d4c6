//! How classes, members and vars are spelt.

use rustc_hash::FxHashMap;

use crate::ir::{Graph, Table, Var};
use crate::vm::{ClassId, FieldId, MethodId, Vm};

/// As in `java.lang.String`.
pub fn class_name(vm: &dyn Vm, class: ClassId) -> String {
    vm.class(class).name.replace('/', ".")
}

/// As in `java.lang.String.charAt(I)C`.
pub fn method_name(vm: &dyn Vm, method: MethodId) -> String {
    let info = vm.method(method);
    format!(
        "{}.{}{}",
        class_name(vm, info.class),
        info.name,
        info.descriptor
    )
}

/// As in `java.lang.String.value`.
pub fn field_name(vm: &dyn Vm, field: FieldId) -> String {
    let info = vm.field(field);
    format!("{}.{}", class_name(vm, info.class), info.name)
}

/// A different name for each var: `sum`, then `sum'2` for another var of that name. A version adds
/// its number, as in `sum.2`.
pub struct VarNames(Table<Var, String>);

impl VarNames {
    pub fn new(graph: &Graph) -> Self {
        let mut names: Table<Var, String> = Table::default();
        let mut uses: FxHashMap<String, u32> = FxHashMap::default();
        for (var, data) in graph.vars.iter() {
            if let Some(base) = data.base {
                names.push(format!("{}.{}", names[base], data.number));
                continue;
            }
            let wanted = data.name.map_or_else(
                || var.to_string(),
                |name| graph.names[name as usize].clone(),
            );
            let stem = wanted.split('\'').next().unwrap_or_default().to_owned();
            let mut name = wanted;
            while uses.contains_key(&name) {
                let count = uses.entry(stem.clone()).or_insert(1);
                *count += 1;
                name = format!("{stem}'{count}");
            }
            uses.insert(name.clone(), 1);
            names.push(name);
        }
        VarNames(names)
    }

    /// The names, if anyone listens to decisions.
    pub(crate) fn for_log(graph: &Graph) -> Self {
        if crate::logs_decisions() {
            VarNames::new(graph)
        } else {
            VarNames(Table::default())
        }
    }
}

impl std::ops::Index<Var> for VarNames {
    type Output = String;

    fn index(&self, var: Var) -> &String {
        &self.0[var]
    }
}
