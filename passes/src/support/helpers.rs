//! Rewrites a module's functions, for passes that call helpers of their own making.

use std::cell::RefCell;

use shaderlift_ir::{Builder, Function, Module, Type, Value};

use crate::Error;
use crate::optimize::remove_unused_helpers;

/// A call names its helper in one byte.
const MAX_HELPERS: usize = 256;

/// The module's helpers, and those that the running pass or guest has added.
#[derive(Default)]
pub struct Helpers(RefCell<Vec<Function>>);

impl Helpers {
    /// The helpers, each after those that it calls. It fails if there are more than a call can name.
    pub fn into_functions(self) -> Result<Vec<Function>, Error> {
        let functions = self.0.into_inner();
        if functions.len() > MAX_HELPERS {
            return Err(Error::limit(format!("the shader needs more than {MAX_HELPERS} helper functions")));
        }
        Ok(functions)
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
        // If the index does not fit, `into_functions` refuses the module.
        b.call(&self.0.borrow(), index as u8, arguments)
    }
}

/// Runs `change` on each function that `is_wanted`. Helpers that it adds are left as they are.
pub fn change_functions(
    module: &mut Module,
    is_wanted: impl Fn(&Function) -> bool,
    mut change: impl FnMut(&mut Function, &Helpers),
) -> Result<(), Error> {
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
    module.helpers = helpers.into_functions()?;
    if old_count != 0 {
        remove_unused_helpers(module);
    }
    Ok(())
}
