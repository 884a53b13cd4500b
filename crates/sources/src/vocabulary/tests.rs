use super::*;

#[test]
fn an_images_reference_is_written_in_full() {
    for (text, expected) in [
        ("nginx", "docker.io/library/nginx:latest"),
        ("index.docker.io/nginx:1.25", "docker.io/library/nginx:1.25"),
        ("grafana/agent:v1@sha256:ab", "docker.io/grafana/agent:v1"),
        ("localhost:5000/app", "localhost:5000/app:latest"),
        ("ghcr.io/a/b@sha256:ab", "ghcr.io/a/b@sha256:ab"),
    ] {
        assert_eq!(image_ref(text).unwrap(), expected);
        assert_eq!(image_ref(expected).unwrap(), expected);
    }
    assert_eq!(image_ref("sha256:ab"), None);
}

#[test]
fn a_purl_loses_its_qualifiers_and_keeps_its_subpath() {
    for (text, expected) in [
        ("pkg:deb/debian/zlib1g@1%3A1.2+dfsg-1?arch=amd64", "pkg:deb/debian/zlib1g@1.2%2Bdfsg-1"),
        ("pkg:deb/debian/zlib1g@1.2%2Bdfsg-1?epoch=1", "pkg:deb/debian/zlib1g@1.2%2Bdfsg-1"),
        ("pkg:golang/example.com/a@v1?type=module#sub/b", "pkg:golang/example.com/a@v1#sub/b"),
        ("pkg:npm/@scope/name", "pkg:npm/%40scope/name"),
        ("pkg:npm/@scope/name@1.0", "pkg:npm/%40scope/name@1.0"),
    ] {
        assert_eq!(Purl::parse(text).unwrap().to_string(), expected);
    }
    assert_eq!(Purl::new("generic", "", "C# a/b", "1").unwrap().to_string(), "pkg:generic/C%23%20a%2Fb@1");
    assert!(Purl::parse("openssl").is_none());
}

#[test]
fn only_a_machines_name_is_a_hostname() {
    assert_eq!(
        [hostname("web-1.example.com."), fqdn("web-1.example.com.")],
        [Some("web-1"), Some("web-1.example.com")]
    );
    assert_eq!([hostname("web-1"), fqdn("web-1")], [Some("web-1"), None]);
    assert_eq!(["10.0.0.1", "::1", "Ada's laptop", ".", "/srv", ""].map(hostname), [None; 6]);
}

#[test]
fn memory_is_in_whole_mebibytes() {
    let sizes = ["16Gi", "16331712Ki", "1G", "34359738368", "2097152000m"].map(|text| mebibytes(text).unwrap());
    assert_eq!(sizes, [16384, 15948, 953, 32768, 2]);
    assert_eq!(["much", "1Zi", "-1"].map(mebibytes), [None; 3]);
}

#[test]
fn a_system_has_its_product_and_cycle() {
    for (name, version, expected) in [
        ("Debian", "12.5", "debian 12"),
        ("Debian GNU/Linux 11 (bullseye)", "", "debian 11"),
        ("Ubuntu 22.04.3 LTS", "", "ubuntu 22.04"),
        ("RedHat", "9.3", "rhel 9"),
        ("CentOS Stream", "9", "centos-stream 9"),
        ("Microsoft Windows Server 2012 R2 Standard", "6.3.9600", "windows-server 2012-r2"),
        ("macOS 10.15.7", "", "macos 10.15"),
    ] {
        let OsRelease { product, cycle } = OsRelease::of(name, version).unwrap();
        assert_eq!(format!("{product} {cycle}"), expected);
    }
    assert_eq!([OsRelease::of("Ubuntu Linux (64-bit)", ""), OsRelease::of("Plan", "9")], [None, None]);
}
