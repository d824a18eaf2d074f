// Loads every chapter on a phone, and reads listings, folds and a quiz.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { chapters, open, PHONE, unfold } from "./open.js";

const SMALLEST_LETTERING = 10.5;

// The lettering of a page or an image that is too small, cut off, or written over other lettering.
function unreadable(smallest) {
  const texts = [...document.querySelectorAll(".drawing text")].map((text) => ({
    text,
    box: text.getBoundingClientRect(),
  }));
  const overlap = (a, b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 5;
  return texts
    .filter(({ text, box }) => {
      const size = parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a;
      return (
        size < smallest ||
        box.left < 0 ||
        box.right > innerWidth ||
        texts.some((other) => other.text !== text && overlap(box, other.box))
      );
    })
    .map(({ text }) => text.textContent);
}

for (const path of chapters()) {
  test(`${path} loads offline and can be read on a phone`, async () => {
    const page = await unfold(await open(path, PHONE));
    const tooWide = await page.evaluate(() =>
      [
        ...document.querySelectorAll(
          "main > *, details > *, .live *, .quiz *, .line, figure:not(.printout) img",
        ),
      ]
        .filter((element) => {
          const box = element.getBoundingClientRect();
          return (
            box.left < 0 ||
            box.right > innerWidth ||
            (element.matches(".line") && element.scrollWidth > element.clientWidth)
          );
        })
        .map((element) => element.outerHTML.slice(0, 80)),
    );
    assert.deepEqual(
      [...page.problems, ...tooWide, ...(await page.evaluate(unreadable, SMALLEST_LETTERING))],
      [],
    );

    const misleading = await page.evaluate(async () => {
      await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
      const all = (selector) => [...document.querySelectorAll(selector)];
      const scrolls = (box) =>
        box.scrollWidth > box.clientWidth + 1 && getComputedStyle(box).overflowX === "auto";
      const saysSo = (box) =>
        (box.closest("pre") ?? box).previousElementSibling?.matches(".scrolls:not([hidden])");
      const isBroken = (word) =>
        word.textContent.length < 20 &&
        word.offsetHeight > 2 * parseFloat(getComputedStyle(word).fontSize);
      return [
        ...all("main *").filter((box) => scrolls(box) && !saysSo(box)),
        ...all(".word").filter(isBroken),
      ].map((it) => it.textContent.slice(0, 80));
    });
    assert.deepEqual(misleading, []);

    // An image is opened by itself, at the width that the page gave it.
    const images = await page.locator("figure:not(.printout) img").evaluateAll((images) =>
      images.map((image) => ({
        url: image.src,
        width: Math.min(image.width, image.closest("figure").clientWidth),
        isDrawn: image.naturalHeight > 0,
      })),
    );
    for (const { url, width, isDrawn } of images) {
      assert.ok(isDrawn, url);
      await page.setViewportSize({ width, height: 740 });
      await page.goto(url);
      await page.evaluate(() => document.documentElement.setAttribute("width", "100%"));
      assert.deepEqual(await page.evaluate(unreadable, SMALLEST_LETTERING), [], url);
    }
  });
}

test("every line of a listing or a diff has the number that it has in its file", async () => {
  const page = await open("episodes/07-ragged.html");
  const listings = await page.locator(".listing").evaluateAll((listings) =>
    listings.map((listing) => ({
      path: [...listing.querySelectorAll("p code")].at(-1).textContent,
      lines: [...listing.querySelectorAll(".line")].map((line) => [
        parseInt(line.dataset.gutter, 10),
        line.textContent.trim(),
      ]),
    })),
  );
  assert.ok(listings.length > 5);
  for (const { path, lines } of listings.filter(({ path }) => path !== "mine.cu")) {
    const file = readFileSync(new URL(`../../${path}`, import.meta.url), "utf8").split("\n");
    const numbered = lines.filter(([number]) => number > 0);
    assert.ok(numbered.length > 0, path);
    for (const [number, text] of numbered)
      assert.equal(text, file[number - 1].trim(), `${path}:${number}`);
  }
});

test("a diff marks the changed words, and has a contrast of 4.5 in every theme", async () => {
  const page = await open("episodes/03-shared.html");
  assert.equal(
    (await page.locator(".listing").nth(1).locator("ins b").allTextContents()).join(""),
    " + 1",
  );
  for (const theme of ["light", "rust", "coal", "navy", "ayu"]) {
    await page.evaluate((theme) => localStorage.setItem("mdbook-theme", theme), theme);
    await page.reload();
    const worst = await page.evaluate(() => {
      const light = (colour) => {
        const [r, g, b] = colour.match(/\d+/g).map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
      };
      const behind = (element) => {
        const colour = getComputedStyle(element).backgroundColor;
        return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
      };
      const ratios = [...document.querySelectorAll(".line, .line *")].map(
        (part) => light(getComputedStyle(part).color) / light(behind(part)),
      );
      return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
    });
    assert.ok(worst >= 4.5 && worst < 21, `${theme}: ${worst}`);
  }
});

test("a result stays hidden until the reader asks for it, or a link leads into it", async () => {
  for (const path of chapters().filter((path) => /\/(0[1-9]|x)-/.test(path))) {
    const page = await open(path);
    assert.deepEqual(
      [await page.locator("#predict").isVisible(), await page.locator("#result").isVisible()],
      [true, false],
      path,
    );
    await page.getByText("I have made my prediction.").click();
    assert.equal(await page.locator("#result").isVisible(), true, path);
  }
  const linked = await open("episodes/03-shared.html#the-barrier");
  assert.ok(Math.abs((await linked.locator("#the-barrier").boundingBox()).y) < 200);
});

async function quiz() {
  const page = await unfold(await open("episodes/03-shared.html"));
  const questions = page.locator(".quiz fieldset");
  const answer = (index, right) =>
    questions.nth(index).locator(`[data-right=${right}]`).first().press("Space");
  return {
    page,
    total: await questions.count(),
    answer,
    button: page.getByRole("button", { name: "Mark my answers" }),
  };
}

test("a quiz marks right, wrong and missing answers by keyboard, and corrects them", async () => {
  const { page, total, answer, button } = await quiz();
  const mark = async () => {
    await button.press("Enter");
    return page.locator(".quiz output").textContent();
  };

  await answer(0, true);
  await answer(1, false);
  assert.equal(await page.locator(".why:visible").count(), 0);
  assert.equal(await mark(), `1 of ${total} right, ${total - 2} unanswered.`);
  assert.deepEqual(await page.locator(".why:visible strong").allTextContents(), [
    "Right.",
    "Not quite.",
  ]);
  assert.deepEqual(await page.locator(".correction:visible").allTextContents(), [
    "The answer is (b) A 2-way conflict.",
  ]);

  for (let index = 1; index < total; index++) await answer(index, true);
  assert.equal(await mark(), `${total} of ${total} right.`);
});

test("a double click on the button changes no answer", async () => {
  const { page, total, answer, button } = await quiz();
  for (let index = 0; index < total; index++) await answer(index, true);
  await button.dblclick();
  assert.equal(await page.locator(":checked[data-right=true]").count(), total);
  assert.equal(await page.locator(".quiz output").textContent(), `${total} of ${total} right.`);
});

test("a quiz keeps its answers and marks after Reload and after Back", async () => {
  const { page, total, answer, button } = await quiz();
  await answer(0, true);
  await answer(1, false);
  await button.press("Enter");
  const leaveAndReturn = () =>
    page.goto(new URL("01-copy.html", page.url()).href).then(() => page.goBack());
  for (const comeBack of [() => page.reload(), leaveAndReturn]) {
    await comeBack();
    assert.equal(await page.locator(".quiz :checked").count(), 2);
    assert.deepEqual(await page.locator(".why:visible strong").allTextContents(), [
      "Right.",
      "Not quite.",
    ]);
    assert.equal(
      await page.locator(".quiz output").textContent(),
      `1 of ${total} right, ${total - 2} unanswered.`,
    );
  }
});

test("the answers come in the order of the chapters", async () => {
  const page = await open("episodes/answers.html");
  const titles = await page.locator("main h2").allTextContents();
  assert.ok(
    titles[titles.findIndex((title) => title.startsWith("03")) + 1].startsWith("Banks"),
    titles.join(),
  );
});

test("the repository's README opens as a page, whose links lead back into the book", async () => {
  const page = await open("getting-started.html");
  await page.getByRole("link", { name: "this repository" }).click();
  await page.getByRole("heading", { name: "Why GPU kernels are fast" }).waitFor();
  await page.getByRole("link", { name: "your first launch" }).click();
  await page.waitForURL(/episodes\/00-launch.html/);
  assert.deepEqual(page.problems, []);
});
