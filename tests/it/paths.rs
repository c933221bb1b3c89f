//! Absolute paths: the mirror's must hide no change, and the user's must lead to no write.

use crate::support::*;

const FOLLOWERS: &str = r#"
resource "terraform_data" "place" {
  input            = path.cwd
  triggers_replace = { note = "first" }
  lifecycle {
    ignore_changes = [triggers_replace["note"]]
  }
}
resource "terraform_data" "follower" {
  triggers_replace = "v1-${terraform_data.place.output}"
}
module "inner" {
  source = "./inner"
}
"#;
const INNER: &str = r#"
resource "terraform_data" "script" {
  count            = 2
  triggers_replace = "${abspath(path.root)}/old/run.sh"
  input            = "small"
}
resource "terraform_data" "second" {
  triggers_replace = "${terraform_data.script[0].id} ${abspath(path.module)}"
}
resource "terraform_data" "third" {
  input = "a1-${terraform_data.second.id}"
}
"#;

with_each_tool!(the_mirrors_path_neither_raises_nor_hides_a_change);
fn the_mirrors_path_neither_raises_nor_hides_a_change(tool: &'static str) {
    let sandbox = Sandbox::new(tool);
    sandbox.write("ci/app/main.tf", FOLLOWERS);
    sandbox.write("ci/app/inner/main.tf", INNER);
    // With `-chdir`, `path.cwd` would be the folder that the command was started in.
    sandbox.run("sh", &["-c", "cd ci/app && $0 init && $0 apply -auto-approve", tool]).expect(0);
    sandbox.edit("ci/app/main.tf", "first", "ignored");
    sandbox.run("cp", &["-r", "ci", "laptop"]).expect(0);

    for folder in ["ci/app", "laptop/app"] {
        let clean = sandbox.check(&[folder]).expect(0).workspace();
        assert_holds(rows(&clean["noise"], &["address", "reason"]).join(","), "terraform_data.place folder_path");
        let edited = |file: &str, old: &str, new: &str| {
            let file = format!("{folder}/{file}");
            sandbox.edit(&file, old, new);
            let findings = sandbox.check(&[folder]).expect(2).workspace()["findings"].take();
            sandbox.edit(&file, new, old);
            rows(&findings, &["address", "kind", "on_apply"])
        };
        assert_eq!(edited("main.tf", "v1", "v2"), ["terraform_data.follower unapplied replace"]);
        assert_eq!(edited("inner/main.tf", "a1", "a2"), ["module.inner.terraform_data.third unapplied update"]);
        assert_eq!(
            edited("inner/main.tf", "small", "large")[0],
            "module.inner.terraform_data.script[0] unapplied update"
        );
        let moved = edited("inner/main.tf", "/old/", "/new/").join(",");
        assert_holds(moved, "module.inner.terraform_data.script[1] unapplied replace");
    }
}

const ARCHIVES: &str = r#"
resource "archive_file" "from_state" {
  type        = "zip"
  source_dir  = "${abspath(path.root)}/src"
  output_path = "${abspath(path.root)}/build/resource.zip"
}
resource "terraform_data" "place" {
  input = abspath(path.root)
}
data "archive_file" "through_state" {
  type        = "zip"
  source_dir  = "src"
  output_path = "${terraform_data.place.output}/build/data.zip"
}
data "external" "program" {
  program = ["sh", "-c", "date +%N >\"$0/build/stamp\"; echo {}", terraform_data.place.output]
}
resource "terraform_data" "deployed" {
  input = archive_file.from_state.output_md5
}
"#;
const LINKED: &str = r#"
data "archive_file" "it" {
  type        = "zip"
  source_file = "${path.module}/main.tf"
  output_path = "${path.module}/module.zip"
}
"#;

with_each_tool!(no_absolute_path_leads_a_write_into_the_users_folder);
fn no_absolute_path_leads_a_write_into_the_users_folder(tool: &'static str) {
    let sandbox = Sandbox::new(tool);
    sandbox.write("work/modules/zip/main.tf", format!("{LINKED}module \"inner\" {{\n source = \"./inner\"\n}}\n"));
    sandbox.write("work/modules/zip/inner/main.tf", LINKED);
    let call = format!("module \"linked\" {{\n source = {:?}\n}}\n", sandbox.path("work/modules/zip"));
    sandbox.write("work/app/main.tf", [ARCHIVES, &call].concat());
    sandbox.write("work/app/src/index.js", "one");
    sandbox.write("work/app/build/stamp", "");
    sandbox.apply("work/app");
    for zip in ["app/build/data.zip", "modules/zip/module.zip", "modules/zip/inner/module.zip"] {
        sandbox.write(&format!("work/{zip}"), "the user's");
    }
    let before = sandbox.files("work");
    sandbox.check(&["work/app"]).expect(0);
    assert!(sandbox.files("work") == before);

    sandbox.write("work/app/src/index.js", "two");
    let before = sandbox.files("work");
    for flags in [&[][..], &["--no-relay"]] {
        let findings = sandbox.check(&[&["work/app"], flags].concat()).expect(2).workspace()["findings"].take();
        assert_eq!(rows(&findings, &["address", "kind"]), ["terraform_data.deployed unapplied"]);
    }
    sandbox.check(&["work/app", "--refresh-only"]).expect(0);
    assert!(sandbox.files("work") == before);
}

const THROUGH_THE_STATE: &str = r#"
resource "terraform_data" "place" {
  input = abspath(path.root)
}
data "external" "program" {
  program = ["sh", "-c", "date +%N >\"$0/stamp\" || true; echo {}", terraform_data.place.output]
}
data "local_file" "notes" {
  filename = "${terraform_data.place.output}/notes.txt"
}
resource "terraform_data" "published" {
  input = data.local_file.notes.content
}
module "first" {
  source = "./step"
  text   = path.cwd
}
module "second" {
  source = "./step"
  text   = "v1-${module.first.text}"
}
"#;
const STEP: &str = r#"
variable "text" {}
resource "terraform_data" "it" {
  input = var.text
}
output "text" {
  value = terraform_data.it.output
}
"#;

#[test]
fn the_checkout_that_was_applied_is_neither_written_to_nor_needed() {
    let sandbox = Sandbox::new("terraform");
    sandbox.write("ci/app/main.tf", THROUGH_THE_STATE);
    sandbox.write("ci/app/step/main.tf", STEP);
    sandbox.write("ci/app/notes.txt", "one");
    sandbox.run("sh", &["-c", "cd ci/app && terraform init && terraform apply -auto-approve"]).expect(0);
    sandbox.run("cp", &["-r", "ci", "laptop"]).expect(0);
    let applied = sandbox.files("ci");
    sandbox.check(&["laptop/app", "--refresh-only"]).expect(0);

    sandbox.write("laptop/app/notes.txt", "two");
    sandbox.edit("laptop/app/main.tf", "v1", "v2");
    let findings = sandbox.check(&["laptop/app"]).expect(2).workspace()["findings"].take();
    assert_eq!(
        rows(&findings, &["address", "kind"]),
        ["module.second.terraform_data.it unapplied", "terraform_data.published unapplied"]
    );
    assert!(sandbox.files("ci") == applied);

    sandbox.write("laptop/app/notes.txt", "one");
    sandbox.edit("laptop/app/main.tf", "v2", "v1");
    std::fs::remove_dir_all(sandbox.path("ci")).unwrap();
    sandbox.check(&["laptop/app"]).expect(0);
}

const BUILT_ELSEWHERE: &str = r#"
resource "archive_file" "kept" {
  type        = "zip"
  source_dir  = "src"
  output_path = "OUT/kept.zip"
}
data "archive_file" "built" {
  type        = "zip"
  source_dir  = "src"
  output_path = "OUT/built.zip"
}
data "local_file" "built" {
  filename   = "OUT/built.zip"
  depends_on = [data.archive_file.built]
}
resource "terraform_data" "of_kept" {
  input = archive_file.kept.output_md5
}
resource "terraform_data" "of_built" {
  input = data.local_file.built.content_md5
}
"#;

#[test]
fn an_archive_outside_the_folder_is_built_and_read_in_the_mirror() {
    let sandbox = Sandbox::new("tofu");
    sandbox.write("app/main.tf", BUILT_ELSEWHERE.replace("OUT", sandbox.path("out").to_str().unwrap()));
    sandbox.write("app/src/index.js", "one");
    sandbox.apply("app");
    let before = sandbox.files("out");
    sandbox.check(&["app"]).expect(0);

    sandbox.write("app/src/index.js", "two");
    for flags in [&[][..], &["--no-relay"]] {
        let findings = sandbox.check(&[&["app"], flags].concat()).expect(2).workspace()["findings"].take();
        assert_eq!(rows(&findings, &["address"]), ["terraform_data.of_built", "terraform_data.of_kept"]);
    }
    assert!(sandbox.files("out") == before);
}
