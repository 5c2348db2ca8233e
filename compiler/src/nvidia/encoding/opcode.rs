//! The mnemonics of both instruction sets.

/// What an instruction does. Its forms (register, constant, immediate, uniform) share one opcode.
#[rustfmt::skip]
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[allow(missing_docs, reason = "each variant is NVIDIA's own mnemonic")]
pub enum Opcode {
    // Floats, doubles, halves and conversions.
    Fadd, Fmul, Ffma, Fmnmx, Fset, Fsetp, Fcmp, Fsel, Fswzadd, Fchk, Mufu, Rro,
    Dadd, Dmul, Dfma, Dmnmx, Dset, Dsetp,
    Hadd2, Hmul2, Hfma2, Hset2, Hsetp2, Hmnmx2,
    F2f, F2i, I2f, I2i, Frnd, F2fp, F2ip, I2fp, I2ip,
    // Integers and bits.
    Iadd, Iadd3, Iscadd, Lea, Imul, Imad, Imadsp, Xmad, Imnmx, Iabs, Idp, Iset, Isetp, Icmp,
    Lop, Lop3, Shl, Shr, Shf, Bfe, Bfi, Bmsk, Brev, Sgxt, Flo, Popc, Prmt,
    Vadd, Vabsdiff, Vabsdiff4, Vmad, Vmnmx, Vset, Vsetp, Vshl, Vshr,
    // Moves and predicates.
    Mov, Sel, S2r, Cs2r, P2r, R2p, R2ur, Pset, Psetp, Plop3, Cset, Csetp, Lepc,
    // Lanes.
    Shfl, Vote, VoteVtg, Csmtest, Match, Redux, Hmma, Imma, Ldsm, Movm, Sam, Ram,
    // Memory.
    Ldc, Ld, St, Ldg, Stg, Ldgsts, Ldl, Stl, Lds, Sts, Atom, Atomg, Atoms, Red, Membar, Bar, B2r, R2b,
    Qspc, Cctl, Cctll, Cctlt, Depbar, Ldgdepbar, Errbar,
    // The stage interface.
    Ald, Ast, Al2p, Ipa, Isberd, Isbewr, Ldtram, Pixld, Out,
    // Textures and images.
    Tex, Texs, Tld, Tlds, Tld4, Tld4s, Tmml, Txd, Txq, Txa, Suld, Sust, Suatom, Sured,
    // Control.
    Nop, Bra, Brx, Jmp, Jmx, Cal, Jcal, Call, Ret, Exit, Kil, Kill, Bpt,
    Ssy, Sync, Pbk, Brk, Pcnt, Cont, Pret, Pexit, Plongjmp, Longjmp,
    Bssy, Bsync, Break, Bmov, Warpsync, Yield, Nanosleep, Atexit,
}

impl Opcode {
    /// Returns the name that the disassembler shows.
    pub fn mnemonic(self) -> String {
        match self {
            Opcode::VoteVtg => "VOTE.VTG".to_owned(),
            _ => format!("{self:?}").to_uppercase(),
        }
    }
}
