//! Rewrites a module's functions, for passes that call helpers of their own making.

use std::cell::RefCell;

use shaderlift_ir::{Builder, Function, Module, Type, Value};

use crate::Refusal;

/// The module's helpers, and those that the running pass or guest has added.
#[derive(Default)]
pub struct Helpers(RefCell<Vec<Function>>);

impl Helpers {
    /// Each comes after those that it calls.
    pub fn into_functions(self) -> Vec<Function> {
        self.0.into_inner()
    }

    /// Calls the helper of this name. On first use `body` builds it from its parameters.
    pub fn call(
        &self,
        b: &Builder,
        name: &str,
        arguments: &[Value],
        body: impl FnOnce(&Builder, &[Value]) -> Option<Value>,
    ) -> Value {
        let known = self.0.borrow().iter().position(|helper| helper.name == name);
        let index = known.unwrap_or_else(|| {
            let parameters: Vec<Type> = arguments.iter().map(|&argument| b.ty(argument)).collect();
            let helper = Builder::helper(name, &parameters, body);
            self.0.borrow_mut().push(helper);
            self.0.borrow().len() - 1
        });
        // Whoever takes the functions refuses a module with more helpers than a call can name.
        b.call(&self.0.borrow(), index as u8, arguments)
    }
}

/// Runs `change` on each function that `is_wanted`. Helpers that it adds are left as they are.
pub(crate) fn change_functions(
    module: &mut Module,
    is_wanted: impl Fn(&Function) -> bool,
    mut change: impl FnMut(&mut Function, &Helpers),
) -> Result<(), Refusal> {
    if !module.functions().any(&is_wanted) {
        return Ok(());
    }
    let helpers = Helpers(RefCell::new(std::mem::take(&mut module.helpers)));
    let old_count = helpers.0.borrow().len();
    for index in 0..old_count {
        if is_wanted(&helpers.0.borrow()[index]) {
            let mut helper = helpers.0.borrow()[index].clone();
            change(&mut helper, &helpers);
            helpers.0.borrow_mut()[index] = helper;
        }
    }
    if is_wanted(&module.entry) {
        change(&mut module.entry, &helpers);
    }
    module.helpers = helpers.into_functions();
    if module.helpers.len() > 256 {
        return Err(Refusal { offset: None, reason: "the shader needs more than 256 helper functions".into() });
    }
    if old_count != 0 {
        remove_unused_helpers(module);
    }
    Ok(())
}

/// Also puts each helper after those that it calls.
pub fn remove_unused_helpers(module: &mut Module) {
    fn visit(helpers: &[Function], function: &Function, order: &mut Vec<usize>) {
        use shaderlift_ir::Op::{Call, Invoke};
        for inst in function.body().iter().map(|&value| &function[value]) {
            if matches!(inst.op, Call | Invoke) && !order.contains(&inst.index()) {
                visit(helpers, &helpers[inst.index()], order);
                order.push(inst.index());
            }
        }
    }
    let mut order = Vec::new();
    visit(&module.helpers, &module.entry, &mut order);
    module.helpers = order.iter().map(|&index| std::mem::take(&mut module.helpers[index])).collect();
    let renumber = |old: u8| order.iter().position(|&index| index == usize::from(old)).unwrap_or(0) as u8;
    for function in module.helpers.iter_mut().chain([&mut module.entry]) {
        function.renumber_calls(renumber);
    }
}
