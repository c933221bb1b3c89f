//! What befalls a service that is left alone for months.

use std::collections::BTreeMap;

use rustix::process::{Resource, Rlimit, Signal, prlimit};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn fifty_kills_lose_no_alert_and_leave_nothing_behind() {
    let sandbox = Sandbox::new("terraform");
    let receiver = Receiver::start();
    sandbox.apply_one_file("app");
    let content = sandbox.read("cloud/app");
    // Links would otherwise hold the port, and a repeated delivery would read as a new one after a restart.
    let config = "public_url = 'http://localhost'\n".to_owned()
        + &sandbox.workspace_table("app")
        + &receiver.table("ops", "webhook")
        + "flap_after = 0\nevents = ['new', 'recurring', 'resolved']\n";
    let service = sandbox.serve(&config);
    service.first_check("app");
    let began = std::time::Instant::now();
    service.check_succeeds("app");
    let one_check = began.elapsed();
    drop(service);

    for round in 0..50u8 {
        let service = sandbox.serve(&config);
        let chance = *blake3::hash(&[round]).as_bytes();
        if service.list("findings?state=open") == json!([]) {
            let _ = std::fs::remove_file(sandbox.path("cloud/app"));
        } else {
            sandbox.write("cloud/app", &content);
        }
        let id = service.post("workspaces/app/checks").1["id"].take();
        // Half of the kills fall anywhere, and half around the commit and the alert.
        if chance[0].is_multiple_of(2) {
            std::thread::sleep(one_check * chance[1].into() / 128);
        } else {
            let is_ending = |check: &Value| check["finished_at"].is_string() || check["progress"] == "recording";
            while !is_ending(&service.get(&format!("checks/{id}"))) {
                std::thread::sleep(one_check / 100);
            }
            std::thread::sleep(std::time::Duration::from_micros(u64::from(chance[1]) * 100));
        }
        service.stop(Signal::KILL);
    }

    let service = sandbox.serve(&config);
    service.check_succeeds("app");
    service.wait_for_the_outbox("ops");
    let history = rows(&service.list("findings/1/history"), &["event"]);
    assert!(history.len() > 4 && history.iter().skip(1).step_by(2).all(|event| event == "resolved"), "{history:?}");
    let mut sent: Vec<_> =
        receiver.requests().into_iter().map(|it| (it.headers["webhook-id"].clone(), it.body)).collect();
    sent.dedup();
    let event =
        |(_, body): &(_, String)| serde_json::from_str::<Value>(body).unwrap()["data"]["events"][0]["event"].take();
    assert_eq!(sent.iter().map(event).collect::<Vec<_>>(), history);
    assert_eq!(service.list("findings?state=open") == json!([]), sandbox.path("cloud/app").exists());
    assert!(service.stop(Signal::TERM).success());
    assert_eq!(sandbox.sql("data", "PRAGMA integrity_check"), ["ok"]);
    assert_eq!(sandbox.sql("data", "PRAGMA foreign_key_check"), [""; 0]);
    assert_eq!(
        (sandbox.processes_of_checks(), sandbox.files("home/.cache/anchorwatch/runs")),
        (Vec::new(), BTreeMap::new())
    );
}

#[test]
fn a_tool_or_a_cloud_that_misbehaves_fails_the_check_and_resolves_nothing() {
    let sandbox = Sandbox::new("terraform");
    let cloud = RestCloud::start();
    sandbox.write("app/main.tf", cloud.workspace(&["one"]));
    sandbox.apply("app");
    cloud.paint("one", "red");
    sandbox.wrapper("wrapper", ". \"$HOME/fault\"");
    sandbox.write("home/fault", "");
    let config = sandbox.workspace_table("app") + "binary = './wrapper'\n";
    let mut service = sandbox.serve(&config);
    assert_eq!(service.first_check("app")["open_findings"], 1);
    cloud.paint("one", "blue");
    let assert_fails = |service: &Service, cause: &str| {
        assert_holds(&service.check("app")["error"], cause);
        assert_eq!(rows(&service.list("workspaces"), &["status"]), ["failed"]);
        assert_eq!(rows(&service.list("findings"), &["state"]), ["open"], "{cause}");
    };
    for (fault, cause) in [
        ("[ $1 = plan ] && exec cat /dev/zero", "larger than the limit"),
        ("[ $1 = plan ] && head -c 9000000 /dev/zero | tr '\\0' x >&2 && exit 1", "xxx"),
        ("[ $1 = plan ] && head -c 99999 /dev/urandom && exit 0", "show failed"),
        ("[ $1 = show ] && head -c 99999 /dev/urandom && exit 0", "other than text"),
        ("[ $1 = plan ] && kill -9 $$", "out of memory"),
    ] {
        sandbox.write("home/fault", fault);
        assert_fails(&service, cause);
    }
    sandbox.write("home/fault", "");
    for (status, cause) in [(403, "403"), (503, "restapi_object.one"), (0, "timed out")] {
        if status == 0 {
            drop(service);
            service = sandbox.serve(&format!("{config}timeout = '3s'\n"));
        }
        *cloud.trouble.lock().unwrap() = Some(status);
        assert_fails(&service, cause);
    }
    *cloud.trouble.lock().unwrap() = None;
    drop(service);
    assert_eq!(sandbox.serve(&config).check_succeeds("app")["open_findings"], 0);
}

#[test]
fn a_database_that_cannot_grow_loses_nothing_and_goes_on_once_it_can() {
    let sandbox = Sandbox::new("tofu");
    let receiver = Receiver::start();
    sandbox.apply_one_file("app");
    sandbox.wrapper("wrapper", "while [ -e \"$HOME/hold\" ]; do sleep 0.1; done");
    let service =
        sandbox.serve(&(sandbox.workspace_table("app") + "binary = './wrapper'\n" + &receiver.table("ops", "webhook")));
    service.first_check("app");
    sandbox.delete_file_of("app");
    sandbox.write("home/hold", "");
    let id = service.post("workspaces/app/checks").1["id"].take();
    eventually("the check", || (service.get(&format!("checks/{id}"))["progress"] == "plan").then_some(()));

    // The write-ahead log is the largest file, so this fills the disk for the database alone.
    let limit = |current| prlimit(Some(service.pid()), Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    limit(Some(sandbox.path("data/anchorwatch.db-wal").metadata().unwrap().len()));
    std::fs::remove_file(sandbox.path("home/hold")).unwrap();
    service.wait_for_log("cannot record a result", 1);
    assert_eq!(service.get(&format!("checks/{id}"))["status"], "running");
    assert_eq!(service.post("workspaces/app/checks").0, 500);
    eventually("503", || {
        (service.request(reqwest::Method::GET, "/readyz").send().unwrap().status() == 503).then_some(())
    });

    limit(None);
    assert_eq!(service.finished(&id)["open_findings"], 1);
    receiver.wait_for(1);
    assert_eq!((receiver.events(), service.text("/readyz")), (vec!["new local_file.it".to_owned()], "ok\n".into()));
}

#[test]
fn a_clock_that_jumps_either_way_raises_no_alarm_and_stops_no_schedule() {
    let sandbox = Sandbox::new("tofu").with_settable_clock();
    let receiver = Receiver::start();
    sandbox.plain_state();
    let service =
        sandbox.serve(&(sandbox.workspace_table("plain").replace("300d", "2s") + &receiver.table("ops", "webhook")));
    service.first_check("plain");
    for (jumps, offset) in (1..).zip(["+900d", "-3h", "+0"]) {
        sandbox.set_clock(offset);
        service.wait_for_log("the clock has jumped", jumps);
        service.wait_for_log("check succeeded", service.log().matches("check succeeded").count() + 2);
        assert_eq!(rows(&service.list("workspaces"), &["status", "is_stale"]), ["clean false"]);
    }
    assert_eq!((service.list("deliveries"), service.list("checks?status=failed")), (json!([]), json!([])));
    assert_eq!(service.get("checks/1")["status"], "succeeded");
}
