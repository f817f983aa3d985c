// A very small agent for a bicycle shop. Rules choose its tools, where a real agent would ask a model.

import { tools } from "./tools.mjs";

// A person must approve a larger refund.
const LARGEST_REFUND = 100;

export class Agent {
  /** The conversation so far, as Chat Completions messages. */
  messages = [];
  #order = null;
  #email = null;
  #wantsRefund = false;

  /** Takes the customer's next message, calls the tools that it needs, and replies. */
  hear(text) {
    this.messages.push({ role: "user", content: text });
    this.#order = text.match(/\b[A-Z]-\d{4}\b/)?.[0] ?? this.#order;
    this.#email = text.match(/[\w.]+@[\w.]+\w/)?.[0] ?? this.#email;
    this.#wantsRefund ||= /refund|money back/i.test(text);
    this.messages.push({ role: "assistant", content: this.#reply() });
  }

  #reply() {
    if (!this.#order) return "What is your order number?";
    const order = this.#call("find_order", { order_id: this.#order });
    if (!order.found) return `I cannot find ${this.#order}. Could you check the number?`;
    if (!this.#wantsRefund) return `Your ${order.item} is ${order.status}.`;

    if (!this.#email) return "Which e-mail address did you order with?";
    const { verified } = this.#call("verify_customer", { order_id: this.#order, email: this.#email });
    if (!verified) return "That address does not match the order. Could it be another one?";

    this.#wantsRefund = false;
    if (order.price > LARGEST_REFUND) {
      this.#call("hand_over", { order_id: this.#order });
      return "A colleague has to approve this refund, and will write to you today.";
    }
    this.#call("refund", { order_id: this.#order, amount: order.price });
    return `I have refunded €${order.price} for the ${order.item}.`;
  }

  #call(name, args) {
    const id = `call_${this.messages.length}`;
    const call = { id, type: "function", function: { name, arguments: JSON.stringify(args) } };
    const result = tools[name](args);
    this.messages.push({ role: "assistant", content: null, tool_calls: [call] });
    this.messages.push({ role: "tool", tool_call_id: id, content: JSON.stringify(result) });
    return result;
  }
}
