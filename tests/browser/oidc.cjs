// Runs a certified OpenID provider and a proxy that takes a sub-path off. Prints both URLs, then reads the service's.
const assert = require("node:assert/strict");
const http = require("node:http");
const { once } = require("node:events");
const { text } = require("node:stream/consumers");
const { Provider } = require("oidc-provider");
const { journey, press, follow, sees, soonSees } = require("./chromium.cjs");

async function listen() {
  const server = http.createServer().listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return [server, server.address().port];
}

/** An account's name is its one group. */
function provider(issuer, publicUrl) {
  const client = {
    client_id: "anchorwatch",
    client_secret: process.env.CLIENT_SECRET,
    redirect_uris: [`${publicUrl}/sign-in/callback`],
  };
  const claims = (id) => ({ sub: id, email: `${id}@example.test`, groups: [id] });
  return new Provider(issuer, {
    clients: [client],
    pkce: { required: () => true },
    claims: { email: ["email"], profile: ["groups"] },
    findAccount: (_, id) => ({ accountId: id, claims: () => claims(id) }),
  });
}

journey(async (open) => {
  const [[identity, identityPort], [proxy, proxyPort]] = [await listen(), await listen()];
  // Two host names, so that the browser treats them as two sites.
  const [issuer, publicUrl] = [`http://127.0.0.1:${identityPort}`, `http://localhost:${proxyPort}/drift`];
  console.log(issuer, publicUrl);
  console.info = () => {};
  identity.on("request", provider(issuer, publicUrl).callback());
  const service = await text(process.stdin);
  proxy.on("request", (request, response) => {
    if (!request.url.startsWith("/drift/")) return response.writeHead(502).end();
    const options = { method: request.method, headers: { ...request.headers, host: new URL(service).host } };
    const pass = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    request.pipe(http.request(service + request.url.slice("/drift".length), options, pass));
  });

  const signIn = async (account) => {
    const page = await open();
    // The provider's own pages name a web font.
    await page.route(/^https:/, (route) => route.abort());
    await page.goto(`${publicUrl}/findings`);
    await follow(page, "Continue with your identity provider");
    await page.locator("[name=login]").fill(account);
    await page.locator("[name=password]").fill("any");
    await press(page, "Sign-in");
    await press(page, "Continue");
    await page.waitForURL(`${publicUrl}/**`);
    return page;
  };

  await sees(await signIn("outsiders"), "None of your groups has a role here");

  const operator = await signIn("operators");
  assert.equal(operator.url(), `${publicUrl}/findings`);
  await soonSees(operator, "restapi_object.one");
  await follow(operator, "restapi_object.one");
  await press(operator, "Acknowledge");
  await sees(operator, "Acknowledged by operators@example.test");

  const viewer = await signIn("viewers");
  await follow(viewer, "restapi_object.one");
  await sees(viewer, "Acknowledged by");
  assert.equal(await viewer.getByRole("button", { name: "Accept" }).count(), 0);
  const post = (path) => fetch(path, { method: "POST" }).then((response) => response.status);
  assert.equal(await viewer.evaluate(post, `${publicUrl}/api/v1/workspaces/app/checks`), 403);
  assert.equal(await operator.evaluate(post, `${publicUrl}/api/v1/workspaces/app/checks`), 202);

  await viewer.goto(`${publicUrl}/sign-in/callback?code=made-up&state=made-up`);
  await sees(viewer, "Sign-in failed");
});
