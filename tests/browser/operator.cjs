// Arguments: the service's URL, an operator's token, and the URL of the cloud that the workspace `app` manages.
const assert = require("node:assert/strict");
const { journey, press, follow, sees, soonSees } = require("./chromium.cjs");

const [url, token, cloud] = process.argv.slice(2);

async function checkWith(page, colour) {
  await fetch(`${cloud}/things/two`, { method: "PUT", body: JSON.stringify({ id: "two", colour }) });
  await page.goto(`${url}/workspaces/app`);
  await press(page, "Check now");
  await sees(page, "Findings at that time");
}

journey(async (open) => {
  const page = await open();
  await page.goto(`${url}/findings?severity=medium`);
  await page.getByLabel("Token").fill("wrong");
  await page.keyboard.press("Enter");
  await sees(page, "That is not a token");
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await page.waitForURL(`${url}/findings?severity=medium`);

  await follow(page, "Overview");
  await soonSees(page, "2 workspaces: 1 drifted, 1 failing.");
  await follow(page, "restapi_object.one");
  await sees(page, "</pre><script>window.wasRun = true</script>");
  assert.equal(await page.evaluate("window.wasRun"), undefined);

  await press(page, "Make a patch");
  await sees(page, "no finding on restapi_object.one, and no new one");
  await press(page, "Copy the patch");
  await sees(page, "Copied");
  assert.match(await page.evaluate("navigator.clipboard.readText()"), /^diff --git a\/main.tf .*\n\+.*<script>.*\n$/s);

  await page.getByLabel("Note").fill("<b>mine</b>");
  await press(page, "Snooze");
  await sees(page, "Snoozed by on-call");
  await follow(page, "Findings");
  await page.getByLabel("All", { exact: true }).check();
  await press(page, "Acknowledge");
  await page.locator(".badge", { hasText: "acknowledged" }).nth(1).waitFor();
  await page.getByLabel("Search").fill("two");
  await page.keyboard.press("Enter");
  await page.waitForURL(/q=two/);
  assert.deepEqual(await page.locator("a.name").allTextContents(), ["restapi_object.two"]);
  const [download] = await Promise.all([page.waitForEvent("download"), follow(page, "Export CSV")]);
  assert.equal(download.suggestedFilename(), "findings.csv");

  await checkWith(page, "blue");
  await follow(page, "Compare with the snapshot before");
  await page.locator("section", { hasText: "Gone" }).getByText("restapi_object.two").waitFor();
  await checkWith(page, "red");
  await follow(page, "Repeats");
  await page.getByText("Suggested ignore rule").click();
  await sees(page, 'attribute = ["data.colour"]');
  await follow(page, "Audit");
  await sees(page, "<b>mine</b>");

  const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  const light = await background();
  await press(page, "Switch between light and dark");
  await page.setViewportSize({ width: 360, height: 700 });
  const paths = "/ /findings /findings/1 /workspaces /workspaces/app /workspaces/empty /checks/1 /repeats /audit /none";
  for (const path of paths.split(" ")) {
    await page.goto(url + path);
    assert.notEqual(await background(), light, path);
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 360, `${path} is wider than a phone`);
  }

  await page.goto(url);
  const cookies = await page.context().cookies();
  await press(page, "Sign out");
  await page.getByLabel("Token").waitFor();
  await page.context().addCookies(cookies);
  await page.goto(url);
  await page.getByLabel("Token").waitFor();
});
