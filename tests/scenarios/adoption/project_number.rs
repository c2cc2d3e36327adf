//! A project's number and its id name the same project.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};

use super::import;
use crate::support::*;

const NUMBER: &str = "123456789012";

/// Puts Google's front end before the emulator, as far as it turns a project's number into its id.
fn accept_the_number(world: &World) {
    let (listener, emulator) = (TcpListener::bind("127.0.0.1:0").unwrap(), world.emulator.address);
    world.set_env("DATAFLOW_EMULATOR_HOST", listener.local_addr().unwrap().to_string());
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            std::thread::spawn(move || forward(&client, emulator));
        }
    });
}

fn forward(client: &TcpStream, emulator: SocketAddr) -> std::io::Result<()> {
    let mut upstream = TcpStream::connect(emulator)?;
    let (mut answers, mut back) = (upstream.try_clone()?, client.try_clone()?);
    std::thread::spawn(move || std::io::copy(&mut answers, &mut back));
    let (mut requests, mut line, mut length) = (BufReader::new(client), String::new(), 0);
    while requests.read_line(&mut line)? > 0 {
        upstream
            .write_all(line.replace(&format!("/projects/{NUMBER}/"), &format!("/projects/{PROJECT}/")).as_bytes())?;
        if let Some(value) = line.to_lowercase().strip_prefix("content-length:") {
            length = value.trim().parse().unwrap();
        } else if line == "\r\n" {
            std::io::copy(&mut requests.by_ref().take(std::mem::take(&mut length)), &mut upstream)?;
        }
        line.clear();
    }
    upstream.shutdown(Shutdown::Both)
}

#[test]
fn an_import_restarts_nothing_whichever_side_has_the_number() {
    for (in_id, in_resource, in_provider) in
        [(NUMBER, PROJECT, PROJECT), (PROJECT, NUMBER, PROJECT), (NUMBER, "", NUMBER)]
    {
        let world = World::new();
        accept_the_number(&world);
        let id = world.outside_job(NAME, FLEX, json!({})).id;
        import(&world, &format!("{in_id}/{REGION}/{NAME}"));
        let project = if in_resource.is_empty() { String::new() } else { format!("project = \"{in_resource}\"") };
        world.provider(&format!("project = \"{in_provider}\"")).job(Kind::Flex, &project).roll_out("none");
        world.plan().is_empty().never_says("Warning");
        assert_eq!(world.tracked_job().id, id);
    }
}

#[test]
fn respelling_a_project_restarts_nothing_and_another_projects_number_is_a_move() {
    let world = World::new();
    accept_the_number(&world);
    let in_project = |project: &str| world.job(Kind::Flex, &format!("project = \"{project}\""));
    in_project(NUMBER).apply().ok();
    in_project(PROJECT).plan().is_empty();
    world.destroy().ok();
    in_project(PROJECT).apply().ok();
    in_project(NUMBER).plan().is_empty();
    assert_eq!(in_project("999999999999").plan().actions(), ["delete", "create"]);
}
