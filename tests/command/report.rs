//! `report.html`, in Chromium.

use std::process::Command;

use crate::Desk;

/// What the page shows once its script has run.
fn render(desk: &Desk, fragment: &str) -> String {
    let mut browser = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    browser.args(["--headless", "--disable-gpu", "--no-first-run", "--dump-dom"]);
    browser.args(["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]);
    browser.arg(format!("--user-data-dir={}", desk.path("browser").display()));
    // Chromium will not start as root with its sandbox on.
    if Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n") {
        browser.arg("--no-sandbox");
    }
    let page = browser.arg(format!("file://{}#{fragment}", desk.path("out/report.html").display())).output();
    let page = String::from_utf8(page.expect("Chromium is missing; scripts/test installs it").stdout).unwrap();
    page.split("<script id=\"settings-data\"").next().unwrap().into()
}

#[cfg(unix)]
#[test]
fn hostile_names_stay_text_and_can_be_searched() {
    let desk = Desk::new();
    std::fs::create_dir_all(desk.path("in/<")).unwrap();
    let module = desk.read("game/arrays.comp.dksh");
    desk.write("in/</script><img src=x onerror=document.write(1)>\t\"森\" <!-- @DATA@", &module[..300]);
    desk.write("in/plain.dksh", &module[..301]);
    desk.write("in/<b>image.nca", [0; 16]);
    desk.run("build in -o out").with(1);

    let page = render(&desk, "");
    assert!(
        page.contains("&lt;/script&gt;&lt;img src=x onerror=document.write(1)&gt;\\x09\"森\" &lt;!-- @DATA@"),
        "{page}"
    );
    assert!(
        page.contains("encrypted Switch content archive (NCA)</summary><div class=\"\">&lt;b&gt;image.nca<")
            && !page.contains("<img")
    );
    assert!(page.contains(">2</td><td class=\"text\"><button class=\"\">the DKSH file is damaged<"));
    assert!(page.contains("2 of 2 shaders") && render(&desk, "search=PLAIN").contains("1 of 2 shaders"));
}

#[test]
fn signs_of_missed_containers_are_shown() {
    let desk = Desk::new();
    desk.write("game/<i>data.arc", (0..=255).cycle().take(2 << 20).collect::<Vec<u8>>());
    desk.write("game/seen.shlc", include_bytes!("../fixtures/captures/capture-1.shlc"));
    let built = desk.run("build game/<i>data.arc game/seen.shlc -o out --json").with(0).json();
    let key = built["unmatched_captures"][0]["key"].as_str().unwrap();

    let page = render(&desk, "");
    assert!(page.contains(">2,097,152</td><td class=\"text\">&lt;i&gt;data.arc<"), "{page}");
    assert!(page.contains(&format!(">{key}</td><td class=\"text\">seen.shlc<")), "{page}");
}

#[test]
fn what_the_host_would_refuse_is_shown() {
    let desk = Desk::new();
    desk.run("build game -o out --target spirv --set host=moltenvk").with(0);
    let page = render(&desk, "");
    assert!(page.contains("<button class=\"\">the geometry shader needs geometry"), "{page}");
}

#[test]
fn what_verify_found_is_shown() {
    let desk = Desk::new();
    let key = crate::verifying::build_with_a_fault(&desk, "ir");
    assert!(!render(&desk, "").contains("MUFU.RSQ"));
    desk.run("verify out --on ir").with(1);
    let page = render(&desk, "");
    assert!(page.contains(&format!("first in {key} at 0x")) && page.contains("MUFU.RSQ"), "{page}");
}
