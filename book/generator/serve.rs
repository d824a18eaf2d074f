//! Serves the book to this machine only, and builds it again when a file is saved.

use std::fs::OpenOptions;
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::CACHE_CONTROL;
use axum::response::IntoResponse;
use axum::routing::get;
use serde::Serialize;
use tower_http::services::{ServeDir, ServeFile};
use walkdir::WalkDir;

use crate::watch::Saves;

/// Where `reload.js` asks for the [`Status`].
const STATUS_URL: &str = "/.build";

#[derive(Default, Serialize)]
struct Status {
    /// How many have succeeded.
    builds: u32,
    /// Why the last one failed.
    error: Option<String>,
    /// The folder of the last one that succeeded.
    #[serde(skip)]
    site: PathBuf,
}

type Shared = Arc<Mutex<Status>>;

pub fn listen(port: u16) -> Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .with_context(|| format!("cannot serve on port {port}; pick another with --port"))
}

/// `build` writes the book into a folder.
pub fn run(root: &Path, listener: TcpListener, build: impl Fn(&Path) -> Result<()>) -> Result<()> {
    let address = listener.local_addr()?;
    let status = Shared::default();
    let build_next = || {
        let number = status.lock().unwrap().builds + 1;
        // Two folders take turns, so a build that is unfinished or has failed is never served.
        let site = root.join(format!("book/.served/{}", number % 2));
        build(&site)?;
        add_reload_script(&site, number)?;
        *status.lock().unwrap() = Status { builds: number, error: None, site };
        anyhow::Ok(())
    };

    let mut saves = Saves::under(root)?;
    build_next()?;
    let _server = start(listener, status.clone())?;
    terminal::print(format_args!("The book is at http://{address}/ (Ctrl-C stops)"))?;
    loop {
        let saved = saves.wait()?;
        if let Some(rust) = saved.iter().find(|path| path.extension() == Some("rs".as_ref())) {
            terminal::note(format_args!("to run the new {}, start the book again", rust.display()));
        }
        if let Err(error) = build_next() {
            terminal::note(format_args!("the book stays as it was: {error:#}"));
            status.lock().unwrap().error = Some(format!("{error:#}"));
        }
    }
}

/// Answers requests on another thread, until the result is dropped.
fn start(listener: TcpListener, status: Shared) -> Result<tokio::runtime::Runtime> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let _inside = runtime.enter();
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    let routes = Router::new().route(STATUS_URL, get(report)).fallback(file).with_state(status);
    runtime.spawn(axum::serve(listener, routes).into_future());
    Ok(runtime)
}

async fn report(State(status): State<Shared>) -> String {
    serde_json::to_string(&*status.lock().unwrap()).expect("it holds only a number and a text")
}

async fn file(State(status): State<Shared>, request: Request) -> impl IntoResponse {
    let site = status.lock().unwrap().site.clone();
    let mut files = ServeDir::new(&site).not_found_service(ServeFile::new(site.join("404.html")));
    let response = files.try_call(request).await.map_err(|error| error.to_string());
    ([(CACHE_CONTROL, "no-store")], response)
}

/// Makes each page load itself again when there is a later build than this one.
fn add_reload_script(site: &Path, build: u32) -> Result<()> {
    let script = include_str!("reload.js").replace("SERVED_BUILD", &build.to_string());
    for entry in WalkDir::new(site) {
        let path = entry?.into_path();
        if path.extension() == Some("html".as_ref()) {
            write!(OpenOptions::new().append(true).open(path)?, "<script>{script}</script>")?;
        }
    }
    Ok(())
}
