//! What asks the reader to think first: a quiz, and the result that follows a prediction.
//!
//! In a `quiz` block, `?` starts a question, `+` its right answer, `-` a wrong one, and `=` the
//! explanation. It becomes a list to read, which `figures/quiz.js` turns into a form. The answers
//! go to a page of their own, which the search leaves out.

use anyhow::{Result, bail, ensure};

use crate::html::{escape, flat_name, inline, to_top};

/// The page that holds the answers.
pub const ANSWERS: &str = "episodes/answers.md";

#[derive(Default)]
struct Question {
    text: String,
    answers: Vec<(bool, String)>,
    why: String,
}

/// Folds away all that would give a prediction away: the result, and what follows it.
pub fn hide_result(page: &str) -> String {
    let parts = page.split_once("\n## Result\n").filter(|_| page.contains("\n## Predict\n"));
    let Some((before, hidden)) = parts else { return page.into() };
    let summary = "<b>I have made my prediction.</b> Show the result and the rest of the chapter.";
    format!(
        "{before}\n<details class=\"answer\">\n<summary>{summary}</summary>\n\n\
         ## Result\n{hidden}\n\n</details>\n"
    )
}

/// The page with every quiz block replaced, and its section of the answers' page.
pub fn expand(name: &str, page: &str) -> Result<(String, String)> {
    let anchor = flat_name(name);
    let link = format!("{}{ANSWERS}#{anchor}", to_top(name));
    let (mut rest, mut done, mut all) = (page, String::new(), Vec::new());
    while let Some((before, quiz)) = rest.split_once("\n```quiz\n") {
        let Some((block, after)) = quiz.split_once("\n```") else {
            bail!("a quiz has no end; close it with ```");
        };
        let questions = parse(block)?;
        done += &format!("{before}\n{}\n", form(&questions, all.len() + 1, &link));
        all.extend(questions);
        rest = after;
    }
    let title = page.lines().find_map(|line| line.strip_prefix("# ")).unwrap_or(name);
    let key = match key(&all) {
        none if none.is_empty() => none,
        key => format!("<a id=\"{anchor}\"></a>\n\n## {title}\n\n{key}\n"),
    };
    Ok((done + rest, key))
}

fn parse(block: &str) -> Result<Vec<Question>> {
    let mut questions: Vec<Question> = Vec::new();
    for line in block.lines().filter(|line| !line.trim().is_empty()) {
        match (line.split_once(' '), questions.last_mut()) {
            (Some(("?", text)), _) => {
                questions.push(Question { text: text.into(), ..Question::default() });
            }
            (Some((mark @ ("+" | "-"), text)), Some(question)) => {
                question.answers.push((mark == "+", text.into()));
            }
            (Some(("=", text)), Some(question)) => question.why = text.into(),
            _ => bail!("in a quiz, a `? ` line is followed by `+ `, `- ` and `= ` lines: {line}"),
        }
    }
    for Question { text, answers, why } in &questions {
        let right = answers.iter().filter(|(is_right, _)| *is_right).count();
        ensure!(
            right == 1 && answers.len() > 1 && !why.is_empty(),
            "a question needs one `+` answer, at least one `-` answer and an `=` line: {text}"
        );
    }
    Ok(questions)
}

fn form(questions: &[Question], first_number: usize, answers: &str) -> String {
    let mut form = String::from("<form class=\"quiz\">\n");
    for (number, question) in (first_number..).zip(questions) {
        form += &format!(
            "<div class=\"question\" data-right=\"{}\" data-why=\"{}\">\n\n{number}\\. {}\n\n",
            question.right().0,
            escape(&inline(&question.why)),
            question.text
        );
        for (letter, (_, answer)) in ('a'..).zip(&question.answers) {
            form += &format!("- ({letter}) {answer}\n");
        }
        form += "\n</div>\n";
    }
    format!("{form}\n[The answers]({answers})\n\n</form>")
}

fn key(questions: &[Question]) -> String {
    let line = |(number, question): (usize, &Question)| {
        let (letter, answer) = question.right();
        format!("{number}. **({letter}) {answer}.** {}\n", question.why)
    };
    (1..).zip(questions).map(line).collect()
}

impl Question {
    /// The right answer, with its letter.
    fn right(&self) -> (char, &str) {
        let found = ('a'..).zip(&self.answers).find(|(_, (is_right, _))| *is_right);
        found.map(|(letter, (_, answer))| (letter, answer.as_str())).expect("`parse` checked it")
    }
}
