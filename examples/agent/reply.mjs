// What evalbot runs for each case: it plays the customer's turns, and prints the whole conversation.

import { json } from "node:stream/consumers";
import { Agent } from "./agent.mjs";

const testCase = await json(process.stdin);
const agent = new Agent();
for (const text of testCase.customer) agent.hear(text);
console.log(JSON.stringify({ messages: agent.messages }));
