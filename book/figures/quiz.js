// Turns each quiz from a list into a form, and marks it. An unanswered question keeps its
// explanation to itself.

for (const [place, quiz] of document.querySelectorAll("form.quiz").entries()) {
  // The second click of a double click comes within this many milliseconds.
  const DOUBLE_CLICK = 500;

  const parts = [...quiz.querySelectorAll(".question")].map((question, number) => {
    const answers = [...question.querySelectorAll("li")].map((answer) => answer.innerHTML);
    const isRight = (answer) => answer.startsWith(`(${question.dataset.right})`);
    const label = (answer) =>
      `<label><input type="radio" name="q${number}" data-right="${isRight(answer)}">` +
      `<span>${answer}</span></label>`;
    // mdBook did not see the links in an attribute.
    const [right, why] = [
      answers.find(isRight),
      question.dataset.why.replace(/\.md(?=["#])/g, ".html"),
    ];
    return {
      fieldset:
        `<fieldset><legend>${question.querySelector("p").innerHTML}</legend>` +
        answers.map(label).join("") +
        `<p class="why" hidden><strong></strong> ` +
        `<span class="correction">The answer is <b>${right}</b>.</span> ${why}</p></fieldset>`,
      key: `<li><b>${right}.</b> ${why}</li>`,
    };
  });
  // The whole book, printed, has a page of answers. One chapter needs a key of its own.
  const hasAnswers = location.pathname.endsWith("/print.html");
  const key = hasAnswers
    ? ""
    : `<div class="key"><b>Answers</b><ol>${parts.map(({ key }) => key).join("")}</ol></div>`;
  const fieldsets = parts.map(({ fieldset }) => fieldset).join("");
  quiz.innerHTML = `${fieldsets}<button>Mark my answers</button> <output></output>${key}`;

  const questions = [...quiz.querySelectorAll("fieldset")];
  const score = quiz.querySelector("output");
  const choices = [...quiz.querySelectorAll("input")];

  const markEach = (wanted) =>
    wanted.map((question) => {
      const chosen = question.querySelector("input:checked");
      const mark = chosen ? (chosen.dataset.right === "true" ? "right" : "wrong") : "";
      question.className = mark;
      question.querySelector(".why").hidden = !chosen;
      question.querySelector(".why strong").textContent =
        mark === "right" ? "Right." : "Not quite.";
      question.querySelector(".correction").hidden = mark === "right";
      return mark;
    });

  const remember = () =>
    Visit.remember(`quiz ${place}`, {
      chosen: choices.map((choice) => choice.checked),
      marked: questions.map((question) => question.className !== ""),
      score: score.textContent,
    });
  // The browser's own memory of a form would bring back the answers without their marks.
  quiz.autocomplete = "off";
  const earlier = Visit.recall(`quiz ${place}`);
  if (earlier?.chosen.length === choices.length) {
    for (const [index, choice] of choices.entries()) choice.checked = earlier.chosen[index];
    markEach(questions.filter((_, index) => earlier.marked[index]));
    score.textContent = earlier.score;
  }
  addEventListener("pagehide", remember);

  quiz.addEventListener("submit", (event) => {
    event.preventDefault();
    const marks = markEach(questions);
    const count = (wanted) => marks.filter((mark) => mark === wanted).length;
    const open = count("") ? `, ${count("")} unanswered` : "";
    score.textContent = `${count("right")} of ${marks.length} right${open}.`;
  });

  // Marking pushes the button down, so a double click would end on whatever took its place.
  let press = null;
  quiz.addEventListener("click", (event) => {
    const isSamePlace =
      press && Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) < 10;
    if (isSamePlace && event.timeStamp - press.timeStamp < DOUBLE_CLICK) event.preventDefault();
    else if (event.target.matches("button") && event.detail > 0) press = event;
  });

  quiz.addEventListener("input", ({ target }) => {
    const question = target.closest("fieldset");
    question.className = "";
    question.querySelector(".why").hidden = true;
    score.textContent = "";
  });

  // mdBook would take the arrow keys to turn the page.
  quiz.addEventListener("keydown", (event) => event.stopPropagation());
}
