//! The `book` command, on a small workspace of its own.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

const PAGE: &str = "book/templates/page.md";
const PATIENCE: Duration = Duration::from_secs(120);

struct Workspace(TempDir);

impl Workspace {
    fn with_page(page: &str) -> Self {
        let workspace = Self(tempfile::tempdir().unwrap());
        workspace.save("book/book.toml", "[book]\ntitle = \"Small\"\n");
        workspace.save("book/templates/SUMMARY.md", "# Summary\n\n[Page](page.md)\n");
        workspace.save("kernel.cu", "int first;\n");
        workspace.save("README.md", "# Small\n");
        workspace.save(PAGE, page);
        workspace
    }

    fn save(&self, path: &str, text: &str) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.0.path().join(path)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_book"));
        command.args(arguments.split(' ')).arg("--workspace").arg(self.0.path());
        command
    }

    /// The exit status, and all that it printed.
    fn run(&self, arguments: &str) -> (i32, String) {
        let output = self.command(arguments).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code().unwrap(), text)
    }
}

struct Server {
    process: Child,
    address: String,
}

impl Server {
    fn start(workspace: &Workspace) -> Self {
        let mut command = workspace.command("--port 0");
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next();
        let mut server = Self { process, address: String::new() };
        server.address = line.unwrap().unwrap().split('/').nth(2).unwrap().into();
        server
    }

    fn get(&self, url: &str) -> String {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        write!(stream, "GET {url} HTTP/1.0\r\n\r\n").unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    fn wait_for(&self, url: &str, words: &str) {
        let start = Instant::now();
        while !self.get(url).contains(words) {
            assert!(start.elapsed() < PATIENCE, "{url} never showed `{words}`");
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

#[test]
fn a_save_shows_and_a_mistake_keeps_the_last_book() {
    let workspace = Workspace::with_page("# Page\n\n{{ listing('kernel.cu') }}");
    let server = Server::start(&workspace);
    assert!(server.get("/page.html").contains("int first;"));
    workspace.save("kernel.cu", "int second;\n");
    server.wait_for("/page.html", "int second;");
    assert!(server.get("/repository/kernel.cu.txt").contains("int second;"));

    workspace.save(PAGE, "# Page\n\n{{ speed('cpoy') }}");
    server.wait_for("/.build", "there is no kernel `cpoy`");
    assert!(server.get("/page.html").contains("int second;"));
    workspace.save(PAGE, "# Page\n\nMended.");
    server.wait_for("/page.html", "Mended.");

    // This time it is mdBook that fails, after it has emptied the folder that it builds in.
    workspace.save("book/book.toml", "[output.html]\nadditional-css = [\"gone.css\"]\n");
    server.wait_for("/.build", "gone.css");
    assert!(server.get("/page.html").contains("Mended."));

    let missing = server.get("/no/such.html");
    assert!(missing.starts_with("HTTP/1.0 404") && missing.contains("Page not found - Small"));
    assert!(!workspace.0.path().join("book/src").exists());
}

#[test]
fn a_file_that_was_missing_is_noticed_in_a_new_folder() {
    let workspace = Workspace::with_page("# Page");
    let server = Server::start(&workspace);
    workspace.save(PAGE, "# Page\n\n{{ listing('new/kernel.cu') }}");
    server.wait_for("/.build", "cannot include new/kernel.cu");
    workspace.save("new/kernel.cu", "int late;\n");
    server.wait_for("/page.html", "int late;");
}

/// A browser opens six, and keeps each open after its answer.
#[test]
fn six_connections_are_answered_at_once_with_only_the_books_files() {
    let workspace = Workspace::with_page("# Page");
    let server = Server::start(&workspace);
    let connections = [(); 6].map(|()| TcpStream::connect(&server.address).unwrap());
    for mut connection in connections.iter().rev() {
        connection.set_read_timeout(Some(PATIENCE)).unwrap();
        write!(connection, "GET /?search=page HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        let status = BufReader::new(connection).lines().next();
        assert_eq!(status.unwrap().unwrap(), "HTTP/1.1 200 OK");
    }
    assert!(server.get("/../../book.toml").starts_with("HTTP/1.0 404"));
}

#[test]
fn stale_missing_and_stray_files_fail_the_check_until_they_are_written() {
    let workspace =
        Workspace::with_page("# Page\n\n{{ listing('kernel.cu') }}\n{{ ladder(['copy']) }}");
    let stale = || workspace.run("write --check").1;
    assert!(stale().contains("Stale in book/src: SUMMARY.md, images/page.svg, page.md"));
    workspace.run("write");
    assert!(stale().contains("book/src is current"));
    let page = workspace.read("book/src/page.md");
    assert!(page.contains("```cpp\nint first;\n```") && page.contains("src=\"images/page.svg\""));
    let image = workspace.read("book/src/images/page.svg");
    assert!(image.contains("the ceiling") && image.contains("dark") && !image.contains("var("));

    workspace.save("kernel.cu", "int second;\n");
    workspace.save("book/src/stray.md", &page);
    assert_eq!(workspace.run("write --check").0, 1);
    assert!(stale().contains("Stale in book/src: page.md, stray.md"));
    workspace.run("write");
    assert!(stale().contains("book/src is current"));
}

#[test]
fn the_readmes_figures_are_renewed_and_its_own_words_are_kept() {
    let workspace = Workspace::with_page("# Page");
    let with = |figure| {
        format!("Mine.\n<!-- Generated from book/readme/a.md -->\n{figure}<!-- End -->\nMine.\n")
    };
    workspace.save("README.md", &with("99\n"));
    workspace.save("book/readme/a.md", "{{ warp(4, 4).sectors }}");
    let (status, text) = workspace.run("write --check");
    assert!(status == 1 && text.contains("README.md"), "{text}");
    assert_eq!(workspace.run("write").0, 0);
    assert_eq!(workspace.read("README.md"), with("\n4\n\n"));
}

#[test]
fn on_a_code_host_a_chapter_leads_to_the_next() {
    let workspace = Workspace::with_page("# Page");
    workspace.save("book/templates/SUMMARY.md", "[Page](page.md)\n- [Later](a/later.md)\n");
    workspace.save("book/templates/a/later.md", "# Later");
    workspace.run("write");
    assert!(workspace.read("book/src/page.md").contains("\n[Next: Later](a/later.md)\n"));
    assert!(workspace.read("book/src/a/later.md").contains("\n[Previous: Page](../page.md)\n"));
}

#[test]
fn a_chapter_that_was_written_among_the_generated_ones_is_not_lost() {
    let workspace = Workspace::with_page("# Page");
    workspace.save("book/src/mine.md", "# Mine");
    let (status, text) = workspace.run("write");
    assert!(status == 2 && text.contains("a chapter belongs in book/templates"), "{text}");
    assert_eq!(workspace.read("book/src/mine.md"), "# Mine");
}

#[test]
fn a_broken_link_is_named_by_its_line() {
    let links = "[a](mailto:a@example.org) [b](../../kernel.cu) [readme](../../README.md)\n\
                 [c](page.md#gone)\n[d](../../gone.cu)";
    let (status, text) = Workspace::with_page(&format!("# Page\n\n{links}")).run("build");
    let broken: Vec<_> = text.lines().filter(|line| line.contains("links to")).collect();
    assert_eq!((status, broken.len()), (1, 2), "{text}");
    assert!(broken[0].ends_with("page.md:5 links to ../../gone.cu: no such file in the book"));
    assert!(broken[1].ends_with("page.md:4 links to page.md#gone: no such anchor"));
}

#[test]
fn a_book_is_built_without_its_editor_unless_that_is_asked_for() {
    let workspace = Workspace::with_page("# Page");
    workspace.save("book/editor/package.json", "{}");
    let with_no_node = |arguments| {
        let output = workspace.command(arguments).env("PATH", "").output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    let (status, notes) = with_no_node("build --editor yes");
    assert!(status == 2 && notes.contains("install Node 20"), "{notes}");
    let (status, notes) = with_no_node("build");
    assert!(status == 0 && notes.contains("no editor; to add it, install Node 20"), "{notes}");
    assert!(!workspace.read("book/book/page.html").contains("buttons.js"));
}

#[test]
fn a_kernel_that_lost_its_quoted_line_is_shown_whole() {
    let workspace = Workspace::with_page("# Page\n\n{{ listing('kernel.cu', start='absent') }}");
    let (status, text) = workspace.run("build");
    assert!(status == 1 && text.contains("kernel.cu has no line with `absent`"), "{text}");
    assert!(workspace.read("book/book/page.html").contains("int first;"));
}

#[test]
#[ignore = "needs a compiler"]
fn the_counts_are_of_the_kernel_as_it_is_saved() {
    let workspace =
        Workspace::with_page("{{ counts('copy').load_sectors }} {{ speed('copy').name }}");
    let by_columns = "extern \"C\" __global__ void copy(float* out, const float* in, int n) {
      int at = (blockIdx.x * 32 + threadIdx.x) * n + blockIdx.y * 8 + threadIdx.y;
      out[at] = in[at];
    }";
    workspace.save("episode01-copy/copy.cu", by_columns);
    let (_, text) = workspace.run("write");
    assert!(text.contains("older code: the speed of “copy”"), "{text}");
    assert!(workspace.read("book/src/page.md").ends_with("32 copy\n"));
}
