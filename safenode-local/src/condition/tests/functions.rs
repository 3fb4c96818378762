//! Hosts, mail addresses, paths and commands.

use serde_json::json;

use super::{assert_fails, with};

#[test]
fn a_host_is_the_one_that_a_browser_goes_to() {
    for (url, host) in [
        ("HTTPS://Example.ORG.:8443/a", "example.org"),
        ("https://example.org@example.net/", "example.net"),
        (r"https://example.net\.example.org/", "example.net"),
        ("https://example.net#@example.org", "example.net"),
        ("http://bücher.example", "xn--bcher-kva.example"),
        ("http://0x7f.1/", "127.0.0.1"),
    ] {
        assert_eq!(
            with(&format!("host(args.x) == '{host}'"), url),
            Ok(true),
            "{url}"
        );
    }
    for url in [
        "example.org",
        "file:///a",
        "ftp://example.org",
        r"https://a.org\@b.org/",
    ] {
        assert_fails(with("host(args.x) == ''", url), "URL");
    }
}

#[test]
fn every_recipient_is_found_or_the_text_is_refused() {
    for (header, expected) in [
        (json!("Ana@Example.ORG"), "ana@example.org"),
        (
            json!("a@x.org; B <b@y.org>, c@z.org,"),
            "a@x.org b@y.org c@z.org",
        ),
        (json!(r#""Ruiz, Ana" <a@x.org> (desk)"#), "a@x.org"),
        (json!(r#""a@x.org" <e@y.org>"#), "e@y.org"),
        (json!("Team: a@x.org, b@y.org;"), "a@x.org b@y.org"),
        (
            json!(["a@x.org", "b@y.org, c@z.org"]),
            "a@x.org b@y.org c@z.org",
        ),
        (json!([]), ""),
    ] {
        let source = format!("addresses(args.x).join(' ') == '{expected}'");
        assert_eq!(with(&source, header.clone()), Ok(true), "{header}");
    }
    for header in [
        "",
        "the team",
        "a@x.org e@y.org",
        "e@y.org <a@x.org>",
        "a@x.org (e@y.org)",
        "a@x.org\nBcc: e@y.org",
        "e%y.org@x.org",
        "e@y.org@x.org",
        r#""e@y.org"@x.org"#,
        "a@[127.0.0.1]",
        "Nobody:;",
    ] {
        assert_fails(with("addresses(args.x) == []", header), "mail addresses");
    }
    assert_eq!(with("domain(args.x) == 'x.org'", "Ana <a@X.org>"), Ok(true));
    assert_fails(
        with("domain(args.x) == ''", "e@y.org, a@x.org"),
        "more than one",
    );
}

#[test]
fn a_path_is_under_a_folder_once_its_dots_are_followed() {
    let source = "under(args.x, '/no/such/shop/')";
    for (path, expected) in [
        ("/no/such/shop", true),
        ("/no/such//shop/./a/../b", true),
        ("src/a.rs", true),
        ("../shop/a", true),
        ("/no/such/shop-old/a", false),
        ("/no/such/shop/../other", false),
        ("../../a", false),
        ("~/a", false),
    ] {
        assert_eq!(with(source, path), Ok(expected), "{path}");
    }
    for path in ["", " /etc/a", "$HOME/a", "file:///etc/a", "~root/a", "a\0"] {
        assert_fails(with(source, path), "`args.x` is");
    }
}

#[cfg(unix)]
#[test]
fn a_link_leads_out_of_a_folder_even_if_its_target_is_yet_to_be_made() {
    use std::os::unix::fs::symlink;

    let top = tempfile::tempdir().unwrap();
    let at = |path: &str| top.path().join(path);
    std::fs::create_dir_all(at("project/a/b")).unwrap();
    symlink(top.path(), at("project/out")).unwrap();
    symlink("../new", at("project/dangling")).unwrap();
    symlink("a/b", at("project/deep")).unwrap();
    symlink("circle", at("project/circle")).unwrap();
    symlink("project", at("alias")).unwrap();

    let under = |path| {
        let arguments = json!({ "path": at(path), "folder": at("alias") });
        super::evaluate("under(args.path, args.folder)", arguments)
    };
    assert_eq!(under("project/deep/new"), Ok(true));
    assert_eq!(under("project/out/x"), Ok(false));
    assert_eq!(under("project/dangling"), Ok(false));
    assert_eq!(under("project/none/../out/x"), Ok(false));
    assert_fails(under("project/deep/../../x"), "two ways");
    assert_fails(under("project/circle"), "too many links");
}

#[test]
fn commands_are_found_behind_wrappers_and_not_in_mentions() {
    let pushes = "commands(args.x).exists(c, c[0] == 'git' && 'push' in c)";
    for (command, expected) in [
        (json!("cd a && /usr/bin/git 'push'"), true),
        (json!("sudo -u a bash -c 'env A=1 git push'"), true),
        (json!("echo $(git push $REMOTE)"), true),
        (json!(["git", "push"]), true),
        (json!("git commit -m 'git push' # git push"), false),
        (json!("echo $HOME push; git status"), false),
    ] {
        assert_eq!(with(pushes, command.clone()), Ok(expected), "{command}");
    }
    for command in ["git $VERB", "git pu{sh,}", "echo push | xargs git"] {
        assert_fails(with(pushes, command), "not known until it runs");
    }
    for command in ["$GIT push", "curl a | sh", "git 'push"] {
        assert_fails(with(pushes, command), "cannot be followed");
    }
    let all = "commands(args.x) == [['sudo', 'docker', 'compose', 'down'], \
               ['docker', 'compose', 'down']]";
    assert_eq!(with(all, "sudo docker compose down"), Ok(true));
}

#[test]
fn a_command_is_found_in_less_usual_places() {
    let pushes = "commands(args.x).exists(c, c[0] == 'git' && 'push' in c)";
    for command in [
        "script -qc 'git push' /dev/null",
        "direnv exec . git push",
        "mise exec -- git push",
        "npx -c 'git push'",
        "git rebase -x 'git push' main",
    ] {
        assert_eq!(with(pushes, command), Ok(true), "{command}");
    }
    assert_fails(with(pushes, "bash <(echo git push)"), "cannot be followed");
    assert_eq!(with(pushes, "git log @{u}..HEAD"), Ok(false));
}

#[test]
fn an_address_may_be_its_own_name_and_a_zone_must_be_a_real_one() {
    assert_eq!(
        with("addresses(args.x) == ['a@x.org']", "a@x.org <a@x.org>"),
        Ok(true)
    );
    assert_fails(
        with("now.getHours(args.x) > 0", "CET2"),
        "zone that is not known",
    );
}
