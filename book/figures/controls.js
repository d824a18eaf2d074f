// Puts a live figure in place of its stills. Its controls are plain form fields, so they work by
// keyboard.

for (const stills of document.querySelectorAll(".stills[data-figure]")) {
  const { controls, presets, hidesPresets, draw } = Figures[stills.dataset.figure];

  const choice = (name) => (option) =>
    `<label><input type="radio" name="${name}" value="${option}"><span>${option}</span></label>`;
  const field = ({ name, label, options, min, max }) =>
    `<fieldset aria-label="${label}"><span>${label}</span><div>` +
    (options
      ? options.map(choice(name)).join("")
      : `<input type="range" name="${name}" min="${min}" max="${max}" ` +
        `aria-label="${label}"><b></b>`) +
    "</div></fieldset>";
  const button = (name) => `<button type="button">${name}</button>`;

  const form = document.createElement("form");
  form.className = "live";
  // After Back, a browser would restore the controls without telling the picture.
  form.autocomplete = "off";
  form.innerHTML =
    (hidesPresets
      ? ""
      : `<div class="presets">${Object.keys(presets).map(button).join("")}</div>`) +
    `${controls.map(field).join("")}<output></output><div class="panels"></div>`;

  const wide = matchMedia("(min-width: 640px)");
  const update = () => {
    const value = (text) => (Number.isNaN(Number(text)) ? text : Number(text));
    const state = Object.fromEntries(
      controls.map(({ name }) => [name, value(form.elements[name].value)]),
    );
    form.querySelectorAll("fieldset").forEach((fieldset, index) => {
      const { name, applies } = controls[index];
      fieldset.disabled = applies ? !applies(state) : false;
      fieldset.querySelector("b")?.replaceChildren(state[name]);
    });
    const { summary, pictures } = draw(state, wide.matches ? 32 : 16);
    form.querySelector("output").textContent = summary;
    form.querySelector(".panels").innerHTML = pictures.join("");
    Visit.remember(stills.dataset.figure, state);
  };
  const choose = (preset) => {
    for (const [name, value] of Object.entries(preset)) form.elements[name].value = value;
    update();
  };

  wide.addEventListener("change", update);
  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const preset of form.querySelectorAll("button")) {
    preset.addEventListener("click", () => choose(presets[preset.textContent]));
  }
  // mdBook would take the arrow keys to turn the page.
  form.addEventListener("keydown", (event) => event.stopPropagation());
  choose(Visit.recall(stills.dataset.figure) ?? Object.values(presets)[0]);
  stills.before(form);
}
