"""A made-up CRM: tools that call a REST API on loopback, with SQLite behind it.

It has no users or roles. Lesson 11 evaluates it.
"""

from typing import Annotated, Any

from fcteach.course.backends import Database, RestAPI
from fcteach.tools.errors import ToolError
from fcteach.tools.tool import tool

CustomerId = Annotated[str, 'An id returned by find_customer, for example "CUS-1234".']
DATA = """
CREATE TABLE customers (customer_id, name, company, phone);
INSERT INTO customers VALUES ('CUS-2817', 'Li Wei', 'Haihe Tea', '555-0142'),
    ('CUS-5093', 'Wang Fang', 'Bohai Bikes', '555-0177'), ('CUS-7364', 'Ana', 'Sol', '555-0109');
CREATE TABLE notes (customer_id, text);
INSERT INTO notes VALUES ('CUS-2817', 'Asked for quote QT-6628.');
"""


class CRM:
    """`crm = CRM()`, `fc.Agent(crm.tools, llm).ask("Find customer Li Wei")`, `crm.close()`."""

    def __init__(self) -> None:
        self.db = db = Database(DATA)
        find = "SELECT * FROM customers WHERE instr(lower(name), lower(?))"
        read = "SELECT text FROM customers LEFT JOIN notes USING(customer_id) WHERE customer_id = ?"
        add = "INSERT INTO notes SELECT customer_id, ? FROM customers WHERE customer_id = ?"
        routes: dict[str, Any] = {
            "GET /customers": lambda name: db.query(find, name),
            "GET /notes": lambda id: db.query(read, id),
            "POST /notes": lambda id, text: db.query(f"{add} RETURNING *", text, id),
        }
        self.api = RestAPI(routes)
        self.close = self.api.close
        self.tools = [self.find_customer, self.list_notes, self.add_note]

    @tool(read_only=True)
    def find_customer(self, name: Annotated[str, 'A person, for example "Li Wei".']) -> Any:
        """Find a customer's id, company and phone by name. The data is made up."""
        return self._send("GET", "/customers", name=name)

    @tool(read_only=True)
    def list_notes(self, customer_id: CustomerId) -> list[str]:
        """List the notes that sales staff have written about a customer."""
        return [row["text"] for row in self._send("GET", "/notes", id=customer_id) if row["text"]]

    @tool
    def add_note(self, customer_id: CustomerId, text: Annotated[str, "What to note down."]) -> Any:
        """Add a note to a customer's record, for colleagues to read later."""
        return self._send("POST", "/notes", id=customer_id, text=text)

    def _send(self, method: str, path: str, **fields: str) -> Any:
        response = self.api.client.request(method, path, params=fields)
        if not (rows := response.raise_for_status().json()):
            raise ToolError("There is no such customer.", then="ask_user")
        return rows
