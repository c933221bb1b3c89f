use crate::support::*;

#[test]
fn usage_errors_exit_with_one_and_help_with_zero() {
    let sandbox = Sandbox::new("tofu");
    for arguments in
        [&[][..], &["check"], &["check", ".", "--format", "xml"], &["check", ".", "--fail-on", "dire"], &["serve"]]
    {
        assert_eq!(sandbox.anchorwatch(arguments).expect(1).stdout, "");
    }
    assert_holds(sandbox.anchorwatch(&["check", "--help"]).expect(0).stdout, "--refresh-only");
}

#[test]
fn a_bad_configuration_names_the_file_the_line_and_the_way_out() {
    let sandbox = Sandbox::new("tofu");
    sandbox.write("etc/app/main.tf", "");
    let app = "[[workspace]]\nname = \"app\"\npath = \"app\"\n";
    let channel = "[[channel]]\nname = \"ops\"\ntype = \"webhook\"\n";
    for (text, line, way_out) in [
        ("\nlisten = \"0.0.0.0:8080\"".to_owned(), 2, "Set api_token"),
        ("listen = \"8080\"".to_owned(), 1, "127.0.0.1:8080"),
        ("api_token = \"PLANTED-in-the-file\"".to_owned(), 1, "{ env = \"NAME\" }"),
        (format!("{app}shedule = \"1h\""), 4, "`schedule`"),
        (format!("{app}schedule = \"* * * *\""), 4, "five fields"),
        (format!("{app}time_zone = \"Berlin\""), 4, "Europe/Berlin"),
        (format!("{app}timeout = \"30\""), 4, "\"15m\""),
        (format!("{app}var_files = [\"prod.tfvars\"]"), 4, "Correct the path"),
        (format!("{app}{app}"), 5, "Rename one"),
        (app.replace("path = \"app\"", "path = \"ap\""), 3, "starts at this file's folder"),
        (format!("{channel}url = \"hooks.example.com/PLANTED\""), 4, "https://"),
        (format!("{channel}url = {{ env = \"UNSET\" }}"), 4, "UNSET is not set"),
        ("[[ignore]]\nreason = \"all\"".to_owned(), 1, "Give it a workspace"),
    ] {
        sandbox.write("etc/bad.toml", text);
        for command in [&["config", "check"][..], &["serve"]] {
            let error = sandbox.anchorwatch(&[command, &["--config", "etc/bad.toml"]].concat()).expect(1).stderr;
            assert_holds(&error, &format!("etc/bad.toml:{line}: "));
            assert_holds(&error, way_out);
            assert!(!error.contains("PLANTED"), "{error}");
        }
    }
    assert_holds(sandbox.anchorwatch(&["serve", "etc/app", "--listen", "0.0.0.0:0"]).expect(1).stderr, "Set api_token");
}

#[test]
fn the_example_configuration_is_valid_also_as_windows_saves_it() {
    let mut sandbox = Sandbox::new("tofu");
    for file in ["infra/network/main.tf", "infra/database/prod.tfvars", "secrets/database-password"] {
        sandbox.write(file, "# anything");
    }
    sandbox.set("SLACK_WEBHOOK_URL", "http://127.0.0.1:9/");
    sandbox.set("WEBHOOK_SECRET", "whsec_AAAA");
    let example = include_str!("../../config/anchorwatch.example.toml");
    for text in [example.to_owned(), format!("\u{feff}{}", example.replace('\n', "\r\n"))] {
        sandbox.write("anchorwatch.toml", text);
        assert_holds(sandbox.anchorwatch(&["config", "check"]).expect(0).stdout, "Workspaces: 2. Channels: 2.");
    }
}

with_each_tool!(a_file_that_is_no_plan_is_named_for_what_it_is);
fn a_file_that_is_no_plan_is_named_for_what_it_is(tool: &'static str) {
    let sandbox = Sandbox::new(tool);
    sandbox.apply_one_file("app");
    sandbox.delete_file_of("app");
    sandbox.write("stream.json", sandbox.terraform("app", &["plan", "-json", "-out=../binary"]));
    sandbox.write("shown.json", sandbox.terraform("app", &["show", "-json"]));
    let plan = sandbox.terraform("app", &["show", "-json", "../binary"]);
    sandbox.write("cut.json", &plan[..plan.len() / 2]);
    for (file, what) in [
        ("stream.json", "stream"),
        ("shown.json", "state"),
        ("app/terraform.tfstate", "state"),
        ("binary", "binary"),
        ("cut.json", "not a complete plan"),
    ] {
        let error =
            sandbox.check(&["--plan", file]).expect(1).workspace()["error"].as_str().unwrap().replacen(file, "", 1);
        assert_holds(error, what);
    }
    // As PowerShell redirects it.
    sandbox.write(
        "utf16.json",
        format!("\u{feff}{plan}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    assert_eq!(
        rows(&sandbox.check(&["--plan", "utf16.json"]).expect(2).workspace()["findings"], &["kind"]),
        ["deleted"]
    );
}
