//! Unreal's paks, IoStore containers, shader archives and shader maps.

use sha2::{Digest, Sha256};
use shaderlift_corpus::containers::SearchOptions;

use crate::support::*;
use crate::writers::*;

const METHODS: [&str; 5] = ["", "Zlib", "Gzip", "Zstd", "LZ4"];
const PACKAGE: u8 = 1;
const LIBRARY: u8 = 8;
const GROUP: u8 = 9;

fn records(shaders: &[Nvn]) -> Vec<Vec<u8>> {
    shaders.iter().map(switch_record).collect()
}

/// A pak with a member for each shader, whose names are 0, 1 and so on.
fn pak_of(pak: Pak, shaders: &[Nvn]) -> Vec<u8> {
    let records = records(shaders);
    let members: Vec<_> = ["0", "1", "2"].into_iter().zip(records.iter().map(Vec::as_slice)).collect();
    pak.of(&members)
}

/// A group's chunk, and its row in a library.
fn group(number: u8, method: &str, records: &[Vec<u8>]) -> (Vec<u8>, ([u8; 12], usize, usize)) {
    let packed = pack(method, &records.concat());
    let row = (chunk_id(number, GROUP), records.concat().len(), packed.len());
    (packed, row)
}

#[test]
fn every_version_of_a_pak_is_read_with_each_of_its_methods() {
    let row = shaders::<3>();
    for version in 1..=15 {
        for method in &METHODS[..if version < 8 { 3 } else { 5 }] {
            let outcome = search_one(pak_of(Pak::new(version, method), &row)).holds(&row);
            let folder = if version >= 10 { "Content/" } else { "" };
            assert!(outcome.sources()[2].starts_with(&format!("a#pak#{folder}2#NVN@")), "{:?}", outcome.sources());
        }
    }
    search_one(pak_of(Pak { has_short_methods: true, ..Pak::new(8, "LZ4") }, &row)).holds(&row);
}

#[test]
fn members_are_listed_with_their_names_and_hashes() {
    let content = noise(0x1801, 1);
    let options = SearchOptions { list_members: true, ..SearchOptions::default() };
    let mut files = IoStore::new(8, "Zstd").of("a", &[(chunk_id(1, PACKAGE), &content), (chunk_id(2, 6), &content)]);
    files.push(("b".into(), Pak::new(11, "LZ4").of(&[("森.uasset", &content)])));
    files.push(("c".into(), zip(&[("inner", 0, 8, &content)])));
    let members = search_with(&options, &files).clean().0.members;
    let sources: Vec<_> = members.iter().map(|member| member.source.as_str()).collect();
    assert_eq!(
        sources,
        ["a.utoc#020000000000000000000006", "a.utoc#First.uasset", "b#pak#Content/森.uasset", "c#zip#inner"]
    );
    let hash = hex::encode(Sha256::digest(&content));
    assert!(members.iter().all(|member| member.bytes == 0x1801 && member.sha256 == hash));
}

#[test]
fn a_pak_whose_index_is_frozen_or_damaged_is_walked() {
    let row = shaders::<3>();
    let frozen = pak_of(Pak { is_index_frozen: true, ..Pak::new(9, "LZ4") }, &row);
    search_one(&frozen).holds(&row);
    let second_entry = offset_of(&frozen[0x40..], &[0xee; 20]) + 0x40 - 28;
    let unwalkable = search_one(corrupt(frozen, second_entry..second_entry + 8));
    assert_eq!(unwalkable.keys(), keys(&row[..1]));
    assert!(unwalkable.unsearched().contains(&"a#pak: pak with a frozen index".to_owned()));

    let sound = pak_of(Pak::new(7, "Gzip"), &row);
    let mount_point = offset_of(&sound, b"../../../");
    for damaged in
        [corrupt(sound.clone(), mount_point - 2..mount_point - 1), Bytes(sound).put(mount_point - 4, &[0; 32]).0]
    {
        let outcome = search_one(damaged);
        assert_eq!(outcome.keys(), keys(&row));
        assert_eq!(outcome.problem_sources(), ["a#pak"]);
    }
}

#[test]
fn a_damaged_block_costs_one_member() {
    let row = shaders::<3>();
    let pak = pak_of(Pak::new(11, "Zlib"), &row);
    let at = offset_of(&pak, &zlib(&switch_record(&row[1])[..0x800]));
    let outcome = search_one(corrupt(pak, at + 20..at + 24));
    assert_eq!(outcome.keys(), [row[0].key(), row[2].key()]);
    assert_eq!(outcome.problem_sources(), ["a#pak#Content/1"]);
}

#[test]
fn a_pak_that_has_lost_its_footer_is_named() {
    let pak = Pak::new(11, "Oodle").of(&[("0", &noise(0x900, 1))]);
    assert_eq!(search(&[("a.PAK", &pak[..0x500])]).problem_sources(), ["a.PAK"]);
}

#[test]
fn a_pak_at_the_end_of_another_archive_is_that_archives_member() {
    let row = shaders::<1>();
    search_one(sarc(&[("inner.pak", &pak_of(Pak::new(11, "LZ4"), &row))])).holds(&row);
}

#[test]
fn what_is_closed_to_us_is_named_and_the_rest_is_searched() {
    let row = shaders::<2>();
    let filler = [("0", &noise(0x100, 1)[..])];
    let mut files = IoStore { flags: 2, ..IoStore::new(8, "") }.of("store", &[(chunk_id(1, PACKAGE), &[1; 16])]);
    files.extend([
        ("future".into(), Pak::new(16, "").of(&filler)),
        ("index".into(), Pak { is_index_encrypted: true, ..Pak::new(11, "") }.of(&filler)),
        ("member".into(), pak_of(Pak { encrypted: &["0"], ..Pak::new(11, "Zlib") }, &row)),
        ("name".into(), Pak::new(8, "Brotli").of(&filler)),
        ("number".into(), Pak::new(4, "LZ5").of(&filler)),
    ]);
    let outcome = search(&files);
    let unsearched = [
        "future#pak: pak of the unknown version 16",
        "index#pak: encrypted pak index",
        "member#pak#Content/0: encrypted pak member",
        "name#pak#0: unknown compression (Brotli)",
        "number#pak#0: unknown compression (pak method 3)",
        "store.utoc: encrypted IoStore container",
    ];
    assert_eq!(outcome.unsearched(), unsearched);
    assert_eq!(outcome.keys(), keys(&row[1..]));
    assert_eq!(outcome.problems(), [""; 0]);
}

#[test]
fn a_shader_archive_is_read_with_any_method_and_either_length_of_hash() {
    let row = shaders::<3>();
    for method in METHODS {
        for hash_bytes in [20, 8] {
            let archive = shader_archive(method, hash_bytes, &records(&row));
            assert!(search_one(&archive).holds(&row).sources()[1].starts_with("a#ShaderArchive#shader1#NVN@"));
            search_one(Pak::new(11, "Zlib").of(&[("Global.ushaderbytecode", &archive)])).holds(&row);
        }
    }
}

#[test]
fn a_shader_map_is_found_in_a_package_of_any_release() {
    let row = shaders::<3>();
    for release in [42, 55, 56, 58] {
        for method in METHODS {
            search_one(shader_map(release, method, &records(&row))).holds(&row);
        }
    }
}

/// Its first count then lies far behind the window that is being searched.
#[test]
fn a_long_shader_map_is_found_across_the_edge_of_a_window() {
    let row = shaders::<100>();
    let map = shader_map(42, "LZ4", &records(&row));
    search_one(Bytes::zeros(2 << 20).put((1 << 20) - 0x400, &map).0).holds(&row);
}

#[test]
fn a_shader_map_may_store_one_shader_and_compress_the_next() {
    let row = shaders::<2>();
    let [first, second] = row.each_ref().map(switch_record);
    let entry = |payload: &[u8], plain: &[u8]| [&le(&[payload.len()]), payload, &le(&[plain.len()]), &[3]].concat();
    search_one([le(&[2]), noise(40, 1), le(&[2]), entry(&first, &first), entry(&lz4_block(&second), &second)].concat())
        .holds(&row);
}

#[test]
fn data_that_only_has_the_shape_of_a_shader_map_is_passed_over() {
    let [shader] = shaders();
    let content = shader.control_first();
    let imitation = [le(&[1]), noise(20, 1), le(&[1, content.len()]), content, le(&[0x9000]), vec![3]].concat();
    search_one(imitation).holds(&[shader]);
}

#[test]
fn false_entries_after_a_false_shader_map_do_not_end_the_search() {
    let [shader] = shaders();
    let false_entry = [le(&[0x40]), pack("LZ4", &noise(0x3e, 3)), le(&[15 << 20]), vec![3]].concat();
    let table = [le(&[3]), noise(60, 1), le(&[3, 0]), false_entry.repeat(100)].concat();
    search_one([table, shader.control_first()].concat()).holds(&[shader]);
}

#[test]
fn one_oodle_header_that_a_search_finds_does_not_make_a_shader_map() {
    let row = shaders::<3>();
    let with_first_entry_damaged = |records: &[Vec<u8>]| {
        let map = shader_map(42, "Oodle", records);
        let length_at = offset_of(&map, &pack("Oodle", &records[0])) - 4;
        search_one(corrupt(map, length_at..length_at + 2))
    };
    with_first_entry_damaged(&records(&row)[..2]).holds(&[]);
    assert!(!with_first_entry_damaged(&records(&row)).problems().is_empty());
}

#[test]
fn every_version_of_an_iostore_container_is_read() {
    let row = shaders::<2>();
    let package = shader_map(42, "LZ4", &records(&row));
    for version in 1..=10 {
        let partition_bytes = if version >= 3 { 0x100 } else { 1 << 39 };
        let method = METHODS[usize::from(version) % METHODS.len()];
        let store =
            IoStore { block_bytes: 0x40, partition_bytes, flags: version % 2 * 4, ..IoStore::new(version, method) };
        let files = store.of("a", &[(chunk_id(1, PACKAGE), &package), (chunk_id(2, 3), &noise(0x300, 1))]);
        assert_eq!(files.len() > 2, version >= 3);
        assert!(search(&files).holds(&row).sources()[0].starts_with("a.utoc#First.uasset#ShaderMap@"));
    }
}

#[test]
fn shader_groups_are_unpacked_with_or_without_their_library() {
    let row = shaders::<3>();
    for method in METHODS {
        let (packed, library_row) = group(1, method, &records(&row));
        let library = shader_library(20, &[library_row]);
        let chunks = [(library_row.0, &packed[..]), (chunk_id(0, LIBRARY), &library)];
        search(&IoStore::new(8, "Zlib").of("a", &chunks)).holds(&row);
        search(&IoStore::new(8, "Zlib").of("a", &chunks[..1])).holds(&row);
    }
    let unreal_4_shader = lz4_block(&switch_record(&row[0]));
    search(&IoStore::new(3, "").of("a", &[(chunk_id(1, 12), &unreal_4_shader)])).holds(&row[..1]);
}

#[test]
fn ps5_shaders_come_with_their_registers() {
    let (packed, row) =
        group(1, "Zlib", &[ps5_record(&[1; 0x40]), [b"AHSP".to_vec(), ps5_record(&[2; 0x80])].concat()]);
    let outcome = search(&IoStore::new(8, "LZ4").of("a", &[(row.0, &packed)])).clean();
    let in_elf = search(&[("a", agc(&[1; 0x40], 64)), ("b", agc(&[2; 0x80], 64))]);
    assert_eq!(outcome.keys(), in_elf.keys());
    assert_eq!(program(&outcome.0.shaders[1]), program(&in_elf.0.shaders[1]));
}

#[test]
fn oodle_data_is_named_without_a_decoder_and_searched_with_one() {
    let row = shaders::<6>();
    let (packed, library_row) = group(1, "Oodle", &records(&row[4..]));
    let library = shader_library(8, &[library_row]);
    let mut files = vec![
        ("a".into(), pak_of(Pak::new(7, "Oodle"), &row[..1])),
        ("b".into(), pak_of(Pak::new(11, "Oodle"), &row[1..2])),
        ("c".into(), shader_archive("Oodle", 20, &records(&row[2..3]))),
        ("d".into(), shader_map(55, "Oodle", &records(&row[3..4]))),
    ];
    files.extend(IoStore::new(8, "").of("e", &[(library_row.0, &packed)]));
    let without_library = search_with(&with_oodle(), &files);
    assert_eq!(without_library.unsearched(), ["e.utoc#First.uasset: Oodle shader group of unknown size"]);

    files.extend(IoStore::new(8, "Oodle").of("update/f", &[(chunk_id(0, LIBRARY), &library)]));
    search_with(&with_oodle(), &files).holds(&row);

    let outcome = search(&files);
    let groups = outcome.0.coverage.groups();
    assert_eq!(groups.iter().map(|group| (group.reason, group.parts)).collect::<Vec<_>>(), [("Oodle compression", 6)]);
    assert!(groups[0].advice.contains("--oodle"));
    assert_eq!([outcome.keys(), outcome.problems()].concat(), [""; 0]);
}

#[test]
fn each_half_of_an_iostore_container_names_the_other_when_it_is_missing() {
    let files = IoStore::new(8, "Oodle").of("a", &[(chunk_id(1, PACKAGE), &[1; 16])]);
    assert_eq!(search(&files[..1]).unsearched(), ["a.utoc#First.uasset: needs the file a.ucas beside it"]);
    assert_eq!(search(&files[1..]).unsearched(), ["a.ucas: needs the file a.utoc beside it"]);
    let zipped = zip(&[("a.utoc", 0, 8, &files[0].1)]);
    assert_eq!(search_one(zipped).unsearched(), ["a#zip#a.utoc: IoStore container inside another file"]);
    assert_eq!(search(&[("a.utoc", &[][..]), ("a.ucas", &files[1].1)]).problem_sources(), ["a.utoc"]);
}

#[test]
fn an_iostore_container_may_be_named_in_capitals() {
    let row = shaders::<1>();
    let store = IoStore { block_bytes: 0x100, partition_bytes: 0x400, ..IoStore::new(8, "") };
    let files = store.of("a", &[(chunk_id(1, PACKAGE), &switch_record(&row[0]))]);
    search(&files.into_iter().map(|(name, bytes)| (name.to_uppercase(), bytes)).collect::<Vec<_>>()).holds(&row);
}

#[test]
fn a_pak_whose_index_fails_its_hash_is_named() {
    let row = shaders::<3>();
    let sound = pak_of(Pak::new(7, "Zlib"), &row);
    let count_at = offset_of(&sound, b"../../../") + 10;
    let outcome = search_one(Bytes(sound).words(count_at, &[2]).0);
    assert_eq!(outcome.keys(), keys(&row[..2]));
    assert_eq!(outcome.problems(), ["a#pak: its index fails its hash, so some members may be missed"]);
}

#[test]
fn a_shader_map_that_is_cut_short_keeps_its_first_shaders_and_is_named() {
    let row = shaders::<3>();
    for release in [42, 55] {
        let map = shader_map(release, "Oodle", &records(&row));
        let outcome = search_with(&with_oodle(), &[("a", &map[..map.len() - 0x100])]);
        assert_eq!(outcome.keys(), keys(&row[..2]));
        assert_eq!(outcome.problems(), ["a#ShaderMap@0x73: its table is damaged or cut short"]);
    }
}

#[test]
fn a_shader_archive_whose_tables_cannot_be_read_is_named() {
    let archive = shader_archive("Oodle", 20, &records(&shaders::<2>()));
    let outcome = search(&[
        ("cut.ushaderbytecode", archive[..0x40].to_vec()),
        ("empty.ushaderbytecode", le(&[2, 0, 0, 0, 0, 0, 0])),
        ("future.ushaderbytecode", Bytes(archive).words(0, &[3]).0),
        ("other platform.ushaderbytecode", shader_archive("LZ4", 20, &[vec![7; 0x200]])),
    ]);
    assert_eq!(outcome.problem_sources(), ["cut.ushaderbytecode", "future.ushaderbytecode"]);
}

#[test]
fn a_damaged_entry_of_a_shader_map_costs_only_itself() {
    let row = shaders::<4>();
    let records = records(&row);
    for release in [42, 55, 56] {
        let map = shader_map(release, "LZ4", &records);
        for (lost, record) in records.iter().enumerate() {
            let length_at = offset_of(&map, &pack("LZ4", record)) - if release == 42 { 4 } else { 8 };
            let outcome = search_one(corrupt(map.clone(), length_at..length_at + 2));
            let mut expected = keys(&row);
            expected.remove(lost);
            assert_eq!(outcome.keys(), expected, "release {release}, entry {lost}");
            assert!(!outcome.problems().is_empty());
        }
    }
}
