// Starts the browsers that are installed on this machine, with no window.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium, firefox } from "playwright-core";

/**
 * @param {string} variable The environment variable that can name it instead.
 * @param {string[]} names
 */
function find(variable, names) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const paths = names.flatMap((name) => folders.map((folder) => join(folder, name)));
  const found = process.env[variable] ?? paths.find(existsSync);
  if (!found) throw new Error(`no ${names[0]} on the PATH; install it, or set ${variable}`);
  return found;
}

/** @param {import("playwright-core").LaunchOptions} [options] */
export function startChromium(options) {
  return chromium.launch({
    ...options,
    executablePath: find("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]),
    // Chromium refuses to start its sandbox as root.
    chromiumSandbox: process.getuid?.() !== 0,
  });
}

/** @param {import("playwright-core").LaunchOptions} [options] */
export function startFirefox(options) {
  return firefox.launch({
    ...options,
    executablePath: find("FIREFOX", ["firefox", "firefox-esr"]),
    // This is Mozilla's own build, driven by WebDriver BiDi.
    channel: "moz-firefox",
  });
}
