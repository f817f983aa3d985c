// The agent's tools, on a handful of made-up orders.

const ORDERS = {
  "A-1001": { item: "bell", price: 12, status: "delivered", email: "kim@example.com" },
  "A-1002": { item: "helmet", price: 65, status: "on its way", email: "noor@example.com" },
  "A-1003": { item: "cargo bike", price: 2400, status: "delivered", email: "lee@example.com" },
  "A-1004": { item: "wheel set", price: 180, status: "being packed", email: "sam@example.com" },
};

export const tools = {
  find_order({ order_id }) {
    if (!ORDERS[order_id]) return { found: false };
    const { item, price, status } = ORDERS[order_id];
    return { found: true, item, price, status };
  },
  verify_customer: ({ order_id, email }) => ({ verified: ORDERS[order_id].email === email }),
  refund: ({ amount }) => ({ refunded: amount }),
  hand_over: () => ({ queued: true }),
};
