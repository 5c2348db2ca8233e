//! Damage and excess cost only the file or member that has them, and large archives lose nothing.

use crate::support::*;
use crate::writers::*;

/// A frame of run-length blocks that states no size: 128 KiB from each four bytes.
fn bomb(blocks: usize) -> Vec<u8> {
    [&0xfd2f_b528_u32.to_le_bytes()[..], &[0, 0x38], &[2, 0, 0x10, 0].repeat(blocks)].concat()
}

#[test]
fn a_large_file_is_searched_across_the_edges_of_its_windows_and_spans() {
    let places = [254, (256 << 10) - 2, (4 << 20) + 255, 9 << 20];
    let mut file = Bytes::default().put(places[3], &yaz0(DKSH));
    for (at, content) in places.into_iter().zip([DKSH.to_vec(), DKSH.to_vec(), zlib(DKSH)]) {
        file = file.put(at, &content);
    }
    let sources = ["a#DKSH@0xfe", "a#DKSH@0x3fffe", "a#zlib@0x4000ff", "a#Yaz0@0x900000"];
    assert_eq!(search_one(file.0).clean().sources(), sources);
}

#[test]
fn damage_is_named_and_costs_only_itself() {
    let two = bnsh(&[&[nvn(1, 10)], &[nvn(5, 20)]]);
    let archive = sarc(&[("cut.bnsh", &two[..two.len() - 0x200]), ("bad.szs", &yaz0(DKSH)[..18]), ("good", DKSH)]);
    let outcome =
        search(&[("a", &archive[..]), ("b.dksh", &DKSH[..300]), ("c.bin", b"code"), ("c.json", b"{\"isa\": 7}")]);
    assert_eq!(outcome.sources()[0], "a#SARC#cut.bnsh#BNSH#var0");
    let readable = outcome.0.shaders.iter().rev().map(|found| (found.source.as_str(), found.readable().is_ok()));
    assert_eq!(readable.take(3).collect::<Vec<_>>(), [("c.bin", false), ("b.dksh", false), ("a#SARC#good", true)]);
    let damaged = ["a#SARC#bad.szs#Yaz0", "a#SARC#cut.bnsh#BNSH#var1", "a#SARC#cut.bnsh#NVN@0xf00"];
    assert_eq!(outcome.problem_sources(), damaged);
}

#[test]
fn files_past_a_limit_are_refused() {
    let nested = (0..20).fold(DKSH.to_vec(), |inner, _| sarc(&[("n", &inner)]));
    let claims_a_terabyte = [&bomb(0)[..4], &[0xe0], &(1u64 << 40).to_le_bytes(), &[1, 0, 0]].concat();
    let outcome = search(&[
        ("bomb", bomb(100_000)),
        ("claim", claims_a_terabyte),
        ("magics", b".BNSH\0\0\0\0".repeat(100_000)),
        ("nested", nested),
        ("ok", DKSH.into()),
    ]);
    assert_eq!(outcome.sources(), ["ok"]);
    let problems = outcome.problems();
    assert!(problems.len() == 4 && problems.iter().all(|problem| problem.contains("the limit of")), "{problems:?}");
}

#[test]
fn members_that_expand_without_end_starve_no_others() {
    let bomb = bomb(10_000);
    let very_compressible = zstd(&[vec![0; 20 << 20], DKSH.to_vec()].concat(), &[]);
    let members = [("dense", &very_compressible[..]), ("bomb1", &bomb), ("bomb2", &bomb), ("last", &zlib(DKSH))];
    let outcome = search_one(sarc(&members));
    assert_eq!(outcome.sources(), ["a#SARC#dense#zstd#DKSH@0x1400000", "a#SARC#last#zlib"]);
    assert_eq!(outcome.problem_sources(), ["a#SARC#bomb1", "a#SARC#bomb2"]);
}

#[test]
fn short_chunks_that_all_name_one_long_block_reach_the_limit() {
    const CHUNKS: usize = 400;
    let long = vec![0; 8 << 20];
    let mut chunks = vec![(chunk_id(1, 1), &long[..])];
    chunks.resize(CHUNKS, (chunk_id(2, 1), &[0][..]));
    let mut files = IoStore { block_bytes: long.len(), ..IoStore::new(8, "Zstd") }.of("a", &chunks);
    for chunk in 1..CHUNKS {
        files[0].1[144 + 12 * CHUNKS + 10 * chunk..][..5].fill(0);
    }
    let problems = search(&files).problems();
    assert!(problems.iter().any(|problem| problem.contains("expands past the limit")), "{problems:?}");
}

/// It unpacks to 600 MiB, which is more than the part of the limit that does not grow with a file.
#[test]
fn an_archive_that_is_packed_40_to_1_loses_no_shader() {
    const MEMBERS: usize = 40;
    const MEMBER_BYTES: usize = 15 << 20;
    let row = shaders::<MEMBERS>();
    let padding = zstd(&vec![0; MEMBER_BYTES], &[]);
    let mut members = Vec::new();
    for shader in &row {
        // A skippable frame of padding stands for the member's other data, which is slow to search unoptimised.
        let other_data = [le(&[0x184d_2a50, MEMBER_BYTES / 41]), vec![0; MEMBER_BYTES / 41]].concat();
        members.push([zstd(&shader.control_first(), &[]), padding.clone(), other_data].concat());
    }
    let archive = sarc(&members.iter().map(|member| ("member", &member[..])).collect::<Vec<_>>());
    assert!(archive.len() * 40 <= MEMBERS * MEMBER_BYTES);
    search_one(archive).holds(&row);
}

#[test]
fn the_result_does_not_depend_on_the_number_of_threads() {
    let records = shaders::<60>().each_ref().map(switch_record);
    let bomb = bomb(5_000);
    let archive = shader_archive("LZ4", 20, &records);
    let mut members: Vec<_> = records.iter().map(|record| ("record", &record[..])).collect();
    members.insert(20, ("bomb", &bomb));
    members.insert(40, ("archive", &archive));
    let pak = Pak::new(11, "Zstd").of(&members);
    let [alone, shared] = [1, 5].map(|threads| {
        let outcome =
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| search_one(&pak));
        [outcome.keys(), outcome.sources().into_iter().map(String::from).collect(), outcome.problems()]
    });
    assert_eq!(alone.each_ref().map(Vec::len), [120, 120, 1]);
    assert_eq!(alone, shared);
}

#[test]
fn random_damage_never_panics_or_hides_the_next_file() {
    let originals = one_of_each(DKSH);
    let mut random = fastrand::Rng::with_seed(7);
    let mut files = vec![("whole".to_owned(), DKSH.to_vec())];
    for (index, (name, original)) in
        originals.iter().chain([&("kernel", KERNEL.to_vec())]).cycle().take(4000).enumerate()
    {
        let mut bytes = original.clone();
        let fields: Vec<_> = (0..bytes.len() - 8).filter(|&at| bytes[at..at + 4] != bytes[at + 4..at + 8]).collect();
        for _ in 0..random.usize(1..4) {
            let value = [0, 1, 0x7fff_ffff, 0xffff_ffff, random.usize(..0x1000)][random.usize(..5)];
            let width = [1, 4, 8][random.usize(..3)];
            bytes = Bytes(bytes).put(fields[random.usize(..fields.len())], &le(&[value, value])[..width]).0;
        }
        if random.u8(..4) == 0 {
            bytes.truncate(random.usize(..bytes.len()));
        }
        if name.ends_with(".utoc") {
            let (_, partition) = originals.iter().find(|(name, _)| name.ends_with(".ucas")).unwrap();
            files.push((format!("{index}-store.ucas"), partition.clone()));
        }
        files.push((format!("{index}-{name}"), bytes));
    }
    let outcome = search_with(&with_oodle(), &files);
    let programs =
        outcome.0.shaders.iter().filter(|found| found.readable().is_ok_and(|shader| shader.program().is_ok()));
    assert!(outcome.sources().contains(&"whole") && programs.count() > 100 && outcome.problems().len() > 100);
}

/// The damage above, and the fuzzer's seeds, would test little if these were not sound to begin with.
#[test]
fn each_seed_holds_a_shader() {
    let files = one_of_each(DKSH);
    let outcome = search_with(&with_oodle(), &files).clean();
    for (name, _) in files.iter().filter(|(name, _)| !name.ends_with(".ucas")) {
        assert!(outcome.sources().iter().any(|source| source.split('#').next() == Some(name)), "{name}");
    }
}
