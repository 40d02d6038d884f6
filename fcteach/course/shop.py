"""A made-up shop on SQLite.

It has no cart or payment. Lesson 7 makes one safe, and lesson 11 evaluates this one.
"""

from typing import Annotated

from fcteach.course.backends import Database
from fcteach.tools.context import Context
from fcteach.tools.errors import ToolError
from fcteach.tools.tool import tool

OrderId = Annotated[str, 'The id of an order, for example "ORD-1234".']
Kind = Annotated[str, 'One English word for the kind of product, for example "earbuds".']
Yuan = Annotated[int, "The highest price in yuan, for example 2000."]
DATA = """
CREATE TABLE products (sku, name, price);
INSERT INTO products VALUES ('SKU-3107', 'Lark earbuds', 399), ('SKU-8852', 'Heron earbuds', 1899),
    ('SKU-4460', 'Crane earbuds', 2699), ('SKU-7215', 'Finch kettle', 159);
CREATE TABLE orders (order_id, customer, sku, status);
INSERT INTO orders VALUES ('ORD-1041', 'alice', 'SKU-7215', 'shipped as PCL-90417'),
    ('ORD-1042', 'bob', 'SKU-4460', 'paid'), ('ORD-1043', 'alice', 'SKU-3107', 'paid');
"""


class Shop:
    """`fc.Agent(Shop().tools, llm, user=fc.User("alice")).ask("Look up order ORD-1041")`"""

    def __init__(self) -> None:
        self.db = Database(DATA)
        self.tools = [self.search_products, self.get_order, self.cancel_order]

    @tool(read_only=True)
    def search_products(self, query: Kind, max_price: Yuan = 100_000) -> list[dict[str, object]]:
        """Search the catalogue for products to buy, cheapest first. The data is made up."""
        sql = "SELECT * FROM products WHERE instr(lower(name), ?) AND price <= ? ORDER BY price"
        return self.db.query(sql, query.lower(), max_price)

    @tool(read_only=True)
    def get_order(self, order_id: OrderId, context: Context) -> dict[str, object]:
        """Get the delivery status of one of the user's orders."""
        sql = "SELECT * FROM orders WHERE order_id = ? AND customer = ?"
        if not (rows := self.db.query(sql, order_id, context.user and context.user.name)):
            raise ToolError(f"The user is a guest or has no order {order_id}.", then="ask_user")
        return rows[0]

    @tool(confirm=True)
    def cancel_order(self, order_id: OrderId, context: Context) -> str:
        """Cancel an order that has not shipped yet, so that it is never sent."""
        self.get_order(order_id, context)  # refuses another customer's order
        sql = "UPDATE orders SET status = 'cancelled' WHERE order_id = ? AND status = 'paid'"
        if not self.db.query(f"{sql} RETURNING order_id", order_id):
            raise ToolError(f"{order_id} has shipped or is cancelled already.", then="give_up")
        return f"Cancelled {order_id}."
