//! `cl.exe`, on top of clang's mode for its options. It differs from clang where Microsoft's does:
//!
//! - It prints a banner on standard error, and the name of each source.
//! - Names and messages go to standard output, unless the preprocessed text does. Lines end in CR LF.
//! - It ignores an option of gcc's or clang's, with warning D9002.
//! - Line markers have whole paths, with backslashes.
//! - Debug info describes a struct even if it is only pointed to.
//! - The source sees none of clang's own macros.

use std::io::{Write, stderr, stdout};
use std::path::{Path, absolute};

use crate::{Result, ZIG, llvm};

const BANNER: &str =
    "Microsoft (R) C/C++ Optimizing Compiler Version 19.44.35207 for x64 (a stand-in)\n\n";
const VERSION: &str = "-fms-compatibility-version=19.44.35207";

/// How the options start that Microsoft documents, and that take a value in the next argument too.
const WITH_VALUE: [&str; 5] = ["D", "U", "I", "FI", "external:I"];
/// How the others start.
const PREFIXES: [&str; 22] = [
    "Fo",
    "Fd",
    "Fi",
    "EH",
    "G",
    "MD",
    "MT",
    "O",
    "RTC",
    "T",
    "W",
    "Z",
    "arch:",
    "bigobj",
    "external:",
    "fp:",
    "nologo",
    "permissive",
    "showIncludes",
    "std:",
    "utf-8",
    "wd",
];
const WHOLE: [&str; 5] = ["c", "E", "EP", "P", "w"];
const CLANG_MACROS: [&str; 5] =
    ["__clang__", "__llvm__", "__clang_major__", "__clang_minor__", "__clang_version__"];

pub fn run(arguments: Vec<String>) -> Result<bool> {
    let mut clang = llvm("clang");
    clang.args(["--driver-mode=cl", VERSION, "-Wno-everything", "-clang:-fuse-line-directives"]);
    clang.arg("-fstandalone-debug");
    // clang's own headers come last, for the few that the stand-in's folder lacks.
    let folders = std::env::var("INCLUDE").unwrap_or_default();
    clang.arg("-nobuiltininc").env("INCLUDE", format!(r"{folders};{ZIG}\lib\include"));
    clang.args(CLANG_MACROS.map(|name| format!("-U{name}")));

    let mut options = Vec::new();
    let mut sources = Vec::new();
    let mut notes = String::new();
    let from_variable = split(&std::env::var("CL").unwrap_or_default());
    let mut arguments = from_variable.into_iter().chain(with_response_files(arguments)?);
    while let Some(argument) = arguments.next() {
        let Some(option) = argument.strip_prefix(['-', '/']) else {
            if argument.starts_with('@') {
                return Err("a response file cannot name another".into());
            }
            sources.push(argument);
            continue;
        };
        if WITH_VALUE.contains(&option) {
            clang.arg(&argument).args(arguments.next());
        } else if is_known(option) {
            clang.arg(&argument);
        } else {
            notes += &format!(
                "cl : Command line warning D9002 : ignoring unknown option '{argument}'\n"
            );
        }
        options.push(option.to_owned());
    }
    let has = |name: &str| options.iter().any(|option| option == name);
    if !has("nologo") {
        notes.insert_str(0, BANNER);
    }
    write_lines(stderr(), &notes)?;
    if sources.is_empty() {
        write_lines(stdout(), "usage: cl [ option... ] filename... [ /link linkoption... ]\n")?;
        return Ok(true);
    }

    let output = clang.arg("--").args(&sources).output()?;
    let names = sources.iter().filter_map(|source| Path::new(source).file_name());
    let mut messages = String::from_iter(names.map(|name| format!("{}\n", name.display())));
    messages += &String::from_utf8_lossy(&output.stderr);
    let text = String::from_utf8_lossy(&output.stdout);
    if has("E") || has("EP") {
        write_lines(stdout(), &with_whole_paths(&text, has("utf-8")))?;
        write_lines(stderr(), &messages)?;
    } else {
        write_lines(stdout(), &(messages + &text))?;
    }
    Ok(output.status.success())
}

fn is_known(option: &str) -> bool {
    WHOLE.contains(&option)
        || PREFIXES.iter().chain(&WITH_VALUE).any(|start| option.starts_with(start))
}

/// Replaces each `@file` with the arguments in that file.
fn with_response_files(arguments: Vec<String>) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for argument in arguments {
        match argument.strip_prefix('@') {
            Some(file) => all.extend(split(&decode(&std::fs::read(file)?))),
            None => all.push(argument),
        }
    }
    Ok(all)
}

/// A response file is in the system's code page, unless it starts with a byte-order mark.
fn decode(bytes: &[u8]) -> String {
    match bytes {
        [0xef, 0xbb, 0xbf, text @ ..] => String::from_utf8_lossy(text).into_owned(),
        text => text.iter().copied().map(char::from).collect(),
    }
}

/// Splits as Windows splits a command line: a backslash is special only in a run that ends at a quote.
fn split(text: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut is_quoted = false;
    let mut backslashes = 0;
    for c in text.chars() {
        let word = words.last_mut().expect("there is always one");
        match c {
            '"' => {
                word.truncate(word.len() - (backslashes - backslashes / 2));
                if backslashes % 2 == 1 { word.push(c) } else { is_quoted = !is_quoted }
            }
            ' ' | '\t' | '\r' | '\n' if !is_quoted => words.push(String::new()),
            _ => word.push(c),
        }
        backslashes = if c == '\\' { backslashes + 1 } else { 0 };
    }
    words.retain(|word| !word.is_empty());
    words
}

/// Also drops the markers of clang's own texts, such as `<built-in>`.
fn with_whole_paths(text: &str, is_utf_8: bool) -> String {
    let mut lines = String::new();
    for line in text.lines() {
        let marker = line.strip_prefix("#line ").and_then(|rest| rest.split_once(" \""));
        match marker {
            Some((_, name)) if name.starts_with('<') => continue,
            Some((number, name)) => {
                let name = unescape(name.trim_end_matches('"'));
                let path = absolute(&name).map_or(name, |path| path.display().to_string());
                // Without that option the path is in the system's code page, and so is not valid UTF-8.
                let path = path.replace(|c: char| !is_utf_8 && !c.is_ascii(), "\u{fffd}");
                lines += &format!("#line {number} \"{}\"", path.replace('\\', r"\\"));
            }
            None => lines += line,
        }
        lines.push('\n');
    }
    lines
}

/// clang writes each byte past ASCII as a backslash and three octal digits.
fn unescape(name: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = name.as_bytes();
    loop {
        rest = match rest {
            [b'\\', a @ b'0'..=b'3', b, c, rest @ ..] => {
                bytes.push((a & 3) << 6 | (b & 7) << 3 | c & 7);
                rest
            }
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => {
                bytes.push(*byte);
                rest
            }
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
    }
}

fn write_lines(mut output: impl Write, text: &str) -> Result<()> {
    Ok(output.write_all(text.replace("\r\n", "\n").replace('\n', "\r\n").as_bytes())?)
}
