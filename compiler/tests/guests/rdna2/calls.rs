//! Return addresses and other words that a compiler spills.

use shaderlift_compiler::Abi;

use super::*;

/// s[8:11] describes private memory, and v2 is the lane's number in a form that no analysis can follow.
fn with_scratch(source: &str) -> Program {
    let source = format!(
        "s_mov_b32 s8, 0; s_mov_b32 s9, 0x80000000; s_mov_b32 s10, -1; s_mov_b32 s11, 0x31c16000
        buffer_load_dword v2, v0, s[0:3], 0 idxen; {source}"
    );
    let mut program = kernel(32, &source);
    *program.launch.registers.get_mut("COMPUTE_PGM_RSRC2").unwrap() |= 1;
    program
}

/// Accesses byte 16 of private memory with every lane turned on, as a compiler does for a register of spilled scalars.
fn whole_wave(access: &str, register: &str) -> String {
    format!(
        "s_or_saveexec_b32 s12, -1; buffer_{access}_dword {register}, off, s[8:11], 0 offset:16; s_mov_b32 exec_lo, s12"
    )
}

fn losses(module: &Module) -> Vec<&str> {
    module.losses.iter().map(|loss| &*loss.what).collect()
}

#[test]
fn a_computed_address_may_reach_a_spill() {
    let program = |mask: u32| {
        with_scratch(&format!(
            "v_mov_b32 v5, 7; {}; v_and_b32 v2, {mask}, v2; v_mov_b32 v3, 9; buffer_store_dword v3, v2, s[8:11], 0 offen; {}",
            whole_wave("store", "v5"),
            whole_wave("load", "v1"),
        ))
    };
    for (mask, host) in [(0xc, 8), (0xc, 32), (0x1c, 16), (0x1c, 32)] {
        let module = lift(&program(mask), host).unwrap();
        let expected: Vec<u32> = (0..32).map(|lane| if lane & mask == 16 { 9 } else { 7 }).collect();
        assert_eq!((&execute(&module)[..32], losses(&module)), (&expected[..], vec![]), "{mask:#x} on {host} lanes");
    }
    let narrow = lift(&program(0x1c), 8).unwrap();
    assert!(matches!(losses(&narrow)[..], [loss] if loss.contains("spilled lanes")), "{narrow}");
}

/// Calls a function that adds 4 to v1, and that runs `body` before it jumps to s[20:21].
fn calling(body: &str) -> Program {
    with_scratch(&format!(
        "s_call_b64 s[20:21], add; s_branch past; add: v_add_nc_u32 v1, 4, v1; {body}; s_setpc_b64 s[20:21]; past:"
    ))
}

#[test]
fn a_return_address_is_followed_through_its_spill() {
    let body = format!(
        "v_writelane_b32 v5, s20, 0; v_writelane_b32 v5, s21, 1; {}; v_mov_b32 v5, 0; s_mov_b64 s[20:21], 0; {}
        v_readlane_b32 s20, v5, 0; v_readlane_b32 s21, v5, 1",
        whole_wave("store", "v5"),
        whole_wave("load", "v5"),
    );
    let module = lift(&calling(&body), 32).unwrap();
    assert_eq!((execute(&module)[0], losses(&module)), (4, vec![]));
}

#[test]
fn a_return_that_cannot_be_proved_is_a_loss_and_another_jump_is_refused() {
    let through_array = "v_lshlrev_b32 v2, 2, v2; v_mov_b32 v3, s20; buffer_store_dword v3, v2, s[8:11], 0 offen
        buffer_store_dword v3, v2, s[8:11], 0 offen offset:4; buffer_load_dword v3, v2, s[8:11], 0 offen
        v_readfirstlane_b32 s20, v3";
    let module = lift(&calling(through_array), 32).unwrap();
    assert_eq!(execute(&module)[0], 4);
    assert!(matches!(losses(&module)[..], [loss] if loss.contains("returns from its function")), "{module}");

    let error = lift(&calling("s_load_dwordx2 s[20:21], s[0:1], 0"), 32).unwrap_err();
    assert_eq!(error.cause().to_string(), "a jump or call goes to an address that is not known");
}

#[test]
fn a_stack_that_the_compiler_could_not_measure_is_an_assumption() {
    let sizes = |has_dynamic_stack: bool| {
        let mut program = with_scratch("v_lshlrev_b32 v2, 2, v2; buffer_store_dword v0, v2, s[8:11], 0 offen");
        let mut descriptor = [0; 16];
        descriptor[1] = 256;
        descriptor[12] = RSRC1;
        descriptor[13] = program.launch.registers["COMPUTE_PGM_RSRC2"];
        descriptor[14] = 1 << 10 | u32::from(has_dynamic_stack) << 11;
        program.header = descriptor.into_iter().flat_map(u32::to_le_bytes).collect();
        program.launch.abi = Some(Abi::Hsa);
        let module = lift(&program, 32).unwrap();
        (module.local_bytes, module.assumed_local_bytes)
    };
    assert_eq!([false, true].map(sizes), [(256, None), (1280, Some(1280))]);
}

/// Adds n + (n - 1) + ... + 1 to v1, by a function that calls itself and keeps its return addresses in the lanes of v5.
fn recursive_sum(n: u32, call_depth: Option<u32>) -> Module {
    let source = format!(
        "s_mov_b32 s10, {n}; s_call_b64 s[20:21], sum; s_branch past
        sum: v_writelane_b32 v5, s20, s10; v_add_nc_u32 v1, s10, v1; s_cmp_eq_u32 s10, 1; s_cbranch_scc1 back
        s_sub_u32 s10, s10, 1; s_call_b64 s[20:21], sum; s_add_u32 s10, s10, 1
        back: v_readlane_b32 s20, v5, s10; s_setpc_b64 s[20:21]; past:"
    );
    let mut options = options(32);
    options.game.facts.extend(call_depth.map(|depth| Assumption::new(AssumptionKind::CallDepth, 0, depth)));
    Machine::new().variant(&kernel(32, &source), options)
}

#[test]
fn recursion_runs_to_the_stated_depth_and_a_deeper_wave_ends() {
    assert_eq!(execute(&recursive_sum(8, None))[0], 36);
    assert_eq!(execute(&recursive_sum(9, None))[0], untouched(0));
    assert_eq!(execute(&recursive_sum(9, Some(12)))[0], 45);
    assert!(losses(&recursive_sum(9, None)).iter().any(|loss| loss.contains("depth of a recursion")));
}

#[test]
fn a_pointer_from_memory_calls_the_function_that_it_names() {
    let source = "v_mov_b32 v1, 1; s_buffer_load_dwordx2 s[8:9], s[0:3], 0; s_swappc_b64 s[20:21], s[8:9]
        buffer_store_dword v1, v0, s[0:3], 0 idxen offset:512; s_endpgm
        .p2align 6; v_add_nc_u32 v1, 4, v1; s_setpc_b64 s[20:21]
        .p2align 6; v_lshlrev_b32 v1, 4, v1; s_setpc_b64 s[20:21]";
    let module = lift(&compute(32, 32, RSRC1, assemble(source, 32)), 32).unwrap();
    let result = |offset: u64| {
        let mut machine = Machine::new();
        machine.bytes[..8].copy_from_slice(&(machine::CODE_ADDRESS + offset).to_le_bytes());
        machine.run(&module)[0]
    };
    assert_eq!([64, 128, 68, 64 + (1 << 32)].map(result), [5, 16, untouched(0), untouched(0)]);
}
