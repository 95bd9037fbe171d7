// Usage: node page.mjs URL TOKEN [FOLDER FOR SCREENSHOTS]. The store is that of `relive demo --unrepaired`.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

const [url, token, folder] = process.argv.slice(2);
const executablePath = process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
const page = await browser.newPage({ viewport: { width: 1320, height: 900 } });
const errors = [];
page.on("console", (message) => ["error", "warning"].includes(message.type()) && errors.push(message.text()));
page.on("pageerror", (error) => errors.push(error.message));
page.on("request", (request) => request.url().startsWith(url) || errors.push(`it loaded ${request.url()}`));
const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const shoot = (name) => folder && page.screenshot({ path: `${folder}/${name}.png` });

await page.goto(url);
await page.getByLabel("Token").fill(token);
await page.keyboard.press("Enter");
await sees("td", "sdk-guide");
await page.getByRole("button", { name: "Verify" }).click();
await sees(".badge", "intact");
await shoot("activity");

await page.keyboard.press("/");
await page.keyboard.type("sessions expire\n");
await page.locator("li a", { hasText: /^session-ttl$/ }).click();
await sees(".blamed", "Sessions never expire");
await sees(".graph", "follows");
await sees(".tree .tree", "docs-4");
await page.locator("summary", { hasText: "cursor" }).click();
await sees("del", "Sessions expire after 15 minutes");
await page.locator("details[open]").getByText("Preview revert").click();
await sees(".preview ins", "Clients must refresh their tokens.");
await shoot("thing");

await page.getByRole("slider").fill("11");
await sees(".blamed", "Sessions expire after 15 minutes");
await page.reload();
await sees("#position", "seq 11");
await sees(".blamed", "Sessions expire after 15 minutes");
await page.emulateMedia({ colorScheme: "dark" });
await shoot("past");
await page.getByText("Back to now").click();

await page.locator(".tree a", { hasText: "fix-3" }).click();
await sees("h2", "Step 1 of 5: search_entities");
await sees(".step[aria-current]", "matched");
for (const step of [2, 3]) {
  await page.keyboard.press("j");
  await sees("h2", `Step ${step} of 5`);
}
await sees("ins", "Remove token refresh");
await shoot("run");

const hostile = '<img src=x onerror="document.title=1"><script>alert(1)</script>';
await page.getByRole("link", { name: "relive" }).click();
const body = JSON.stringify({ type: "note", id: hostile, content: hostile });
await fetch(`${url}/api/tools/create_entity`, { method: "POST", body, headers: { authorization: `Bearer ${token}`, "relive-agent": "<b>x" } });
await page.locator("td a", { hasText: "<img src=x" }).click();
await sees(".value", hostile);
assert.equal(await page.locator("main img, main script, b").count(), 0);
assert.deepEqual(errors, []);
await browser.close();
