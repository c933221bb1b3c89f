// Arguments: the service's URL, the URL of the cloud that the workspace `app` manages, and two operators' tokens.
const assert = require("node:assert/strict");
const { journey, press, follow, sees, soonSees } = require("./chromium.cjs");

const [url, cloud, ...tokens] = process.argv.slice(2);

async function signIn(open, token, options) {
  const page = await open(options);
  await page.goto(url);
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await page.waitForURL(`${url}/`);
  return page;
}

/** The first person asks and approves. The second finds it on the overview. */
async function approve(first, second, colour, meanwhile) {
  await press(first, "Plan a revert");
  await sees(first, "Read the plan.");
  const row = first.locator("#revert tr", { hasText: "data.colour" });
  assert.deepEqual(await row.locator("pre").allTextContents(), [JSON.stringify(colour), '"blue"']);
  await press(first, "Approve");
  await sees(first, "It needs a second approver.");

  await second.goto(url);
  await second.locator(".notice", { hasText: "waits for approval" }).getByRole("link").click();
  await sees(second, "Approved by first");
  assert.equal(await second.evaluate("document.documentElement.scrollWidth"), 360, "it is wider than a phone");
  await meanwhile();
  await press(second, "Approve and apply");
}

journey(async (open) => {
  const first = await signIn(open, tokens[0]);
  const second = await signIn(open, tokens[1], { viewport: { width: 360, height: 700 } });
  await soonSees(first, "restapi_object.one");
  await follow(first, "restapi_object.one");

  const paintGreen = () =>
    fetch(`${cloud}/things/one`, { method: "PUT", body: JSON.stringify({ id: "one", colour: "green" }) });
  await approve(first, second, "</pre><script>window.wasRun = true</script>", paintGreen);
  await sees(second, "The guard refused the pipeline's plan");
  await soonSees(first, '"green"');
  assert.equal(await first.evaluate("window.wasRun"), undefined);

  await approve(first, second, "green", () => {});
  await sees(second, "The finding is resolved. The cloud has its earlier value again.");
  await second.locator(".notice.good", { hasText: "Resolved" }).waitFor();

  await follow(first, "Findings");
  await follow(first, "restapi_object.two");
  await press(first, "Plan a revert");
  await press(first, "Cancel the revert");
  await sees(first, "Cancelled by first.");
  await follow(first, "Audit");
  for (const step of ["requested", "approved", "started", "failed", "succeeded", "cancelled"]) {
    await first
      .locator("th", { hasText: `revert ${step}` })
      .first()
      .waitFor();
  }
});
