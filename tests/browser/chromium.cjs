const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { chromium } = require("playwright-core");

/** Runs a journey, which gets a way to open a page with no cookies. Any script error or blocked resource fails it. */
exports.journey = async (steps) => {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
  const browser = await chromium.launch({ executablePath, args });
  const problems = [];
  try {
    await steps(async (options) => {
      const page = await browser.newPage({ permissions: ["clipboard-read", "clipboard-write"], ...options });
      page.setDefaultTimeout(120_000);
      page.on("pageerror", (error) => problems.push(error.message));
      page.on("console", (line) => line.text().includes("Content Security Policy") && problems.push(line.text()));
      return page;
    });
    assert.deepEqual(problems, []);
  } finally {
    await browser.close();
  }
};

exports.press = (page, name) => page.getByRole("button", { name, exact: true }).first().click();
exports.follow = (page, name) => page.getByRole("link", { name, exact: true }).first().click();
exports.sees = (page, text) => page.getByText(text).first().waitFor();

/** Reloads until the text is there. */
exports.soonSees = async (page, text) => {
  for (let tries = 0; !(await page.getByText(text).count()); tries++) {
    assert.ok(tries < 400, `no ${text} in ${await page.content()}`);
    await page.waitForTimeout(300);
    await page.reload();
  }
};
