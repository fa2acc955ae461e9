package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"

	"example.com/drover/coordinator/api"
)

const shopSales = "shop,sold on,price\nnorth,2027-01-01,10.5\nsouth,2027-01-01,4\nnorth,2027-01-02,7\neast,2027-01-03,-3\n"

// cells is the condition that a grid begins with some cells, which have | between them.
func cells(want string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(".grid :is(th, td)")].map((e) => e.textContent).join("|").startsWith(%q)`, want)
}

func TestDashboardSQL(t *testing.T) {
	t.Parallel()
	s, b := dashboardOf(t)
	s.put("house/sales.csv", shopSales)
	query := func(text string) { b.set("query", text); b.press("Run") }

	b.click("nav a", "SQL")
	b.set("tables", "dfs:///house")
	b.click("summary", "^sales$")
	b.shows("sold on", "DATE")
	b.set("query", "SELECT ")
	b.press("sold on")
	b.holds(`document.querySelector("[name=query]").value === 'SELECT "sold on"'`)

	query("SELECT shop,\n  prise FROM sales")
	b.shows(`line 2, column 3: no column "prise"`)
	b.holds(`document.activeElement.selectionStart === 15`)
	b.shoot("sql-mistake")

	query(`SELECT NULL AS a, '' AS b, '=1+1' AS c, '''=x' AS d, 12345678901234567890 AS e, '` + markup + `' AS f, '''-1' AS g`)
	b.holds(cells("a|b|c|d|e|f|g|NULL||=1+1|'=x|12345678901234567890|" + markup + "|'-1"))
	query("FROM range(5000)")
	b.shows("The first 1,000 rows")
	query("FROM sales WHERE false")
	b.shows("0 rows")
	b.holds(cells("shop|sold on|price"))

	b.click("summary", "Parameters")
	b.set("param", "least:int=-5")
	b.click("summary", "Parameters")
	query("SELECT shop, sum(price) AS total FROM sales WHERE price > $least GROUP BY ALL ORDER BY ALL")
	b.holds(cells("shop|total|east|-3.0|north|17.5|south|4.0"))
	b.shoot("sql")
	name, content := b.download("Download")
	same(t, name+" "+content, "output.csv shop,total\neast,-3.0\nnorth,17.5\nsouth,4.0\n")
	b.set("Format", "parquet")
	name, content = b.download("Download")
	s.write(name, content)
	same(t, s.ok("sql", "SELECT sum(total) AS t FROM '"+name+"'").stdout, "t\n18.5\n")

	b.press("Chart")
	b.holds(`document.querySelector("canvas").ariaLabel === "total by shop, as bars"`)
	b.reach("canvas", "")
	b.Keyboard.MustType(input.ArrowRight, input.ArrowRight)
	b.shows("north\ntotal: 17.5")
	b.shoot("sql-chart")
	b.press("Plan")
	b.shows("scan sales: shop, price")
	b.shoot("sql-plan")

	b.MustReload()
	b.holds(`document.querySelector("[name=query]").value.includes("$least") && document.querySelector("[name=param]").value === "least:int=-5"`)
	b.lacks("Ran in")
	b.press("Explain")
	b.shows("scan sales: shop, price")

	query("SELECT sum(a.range * b.range % 7) FROM range(1000000) a, range(1000000) b")
	b.shows("Running for")
	b.press("Cancel")
	b.shows("The query was cancelled")
	eventually(t, "only the queries that succeeded are listed", func() bool {
		jobs := s.request("GET", "/v1/jobs", "")
		return strings.Count(jobs, `"id"`) == strings.Count(jobs, `"state":"succeeded"`)
	})
}

func TestDashboardFunctionsTablesAndTokens(t *testing.T) {
	t.Parallel()
	s, b := dashboardOf(t)

	t.Log("functions")
	b.click("nav a", "Functions")
	b.press("Deploy")
	b.set("name", "by-shop")
	b.set("definition", "function: agregate")
	b.press("Deploy")
	b.shows(`there is no function "agregate"`)
	b.set("definition", `{function: aggregate, summary: "`+markup+`", params: {column: shop}, options: {by: ["${column}"], count: true},
trigger: {upload: "dfs:///inbox/*.csv"}, output: "dfs:///daily/${run}"}`)
	b.press("Deploy")
	b.shows("version 1", "uploads to dfs:///inbox/*.csv", markup)
	b.shoot("functions")
	b.click("td a", "by-shop")
	b.press("Paused")
	b.holds(`document.querySelector("[role=switch]").ariaChecked === "true"`)
	s.put("inbox/a.csv", shopSales)
	b.shows("Backlog\n1", "No runs yet")
	b.press("Paused")
	b.shows("succeeded", "Backlog\n0")
	b.press("Deploy a new version")
	b.press("Deploy")
	b.shows("Version\n2")
	b.shoot("function")
	b.press("Roll back")
	b.press("Roll back")
	b.shows("Version\n1")
	b.click("a", "^Run$")
	b.set("column", "sold on")
	b.set("input", "dfs:///inbox/a.csv")
	b.set("output", "dfs:///called")
	b.press("Start job")
	b.jobIs("succeeded")
	same(t, sortedLines(s.parts("dfs:///called")), "2027-01-01,2\n2027-01-02,1\n2027-01-03,1\nsold on,count\n")
	b.click("a", "by-shop, version 1")
	b.shows("a call")
	b.press("Remove")
	b.press("Remove")
	b.shows("No function is deployed")

	t.Log("keyed tables")
	b.click("nav a", "Tables")
	b.press("New table")
	b.set("name", "users")
	b.set("versions", "3")
	b.press("Make")
	b.shows("This table has no rows", "Versions kept\n3")
	b.press("Write a row")
	b.set("row", "../a&b")
	b.set("column", "name")
	b.set("value", markup)
	b.press("Write")
	b.shows("../a&b", markup)
	var rows []api.Row
	for i := range 60 {
		rows = append(rows, api.Put(fmt.Sprintf("user&\xff%02d", i), map[string]string{"city": fmt.Sprint("town ", i), "visits": "3"}))
	}
	must(t, s.api.WriteRows(t.Context(), "users", rows...))
	b.press("Next")
	b.shows("Page 2", "town 49", "town 59")
	b.lacks("town 48")
	b.shoot("table")
	b.set("prefix", "..")
	b.press("Edit ../a&b")
	b.press("Add a column")
	b.set("column", "age")
	b.set("value", "31")
	b.shoot("row")
	b.press("Write")
	b.shows("31")
	same(t, s.ok("table", "get", "users", "../a&b").stdout, "../a&b\tage\t31\n../a&b\tname\t"+markup+"\n")
	b.press("Delete ../a&b")
	b.press("Delete")
	b.shows("No row matches")
	b.press("Flush")
	b.holds(find(".figures div", "^Runs[1-9]"))
	b.press("Compact")
	b.jobIs("succeeded")
	b.click("a", "table://users")
	b.press("Drop")
	b.press("Drop")
	b.shows("No keyed tables yet")
	b.press("Restore")
	b.set("name", "users")
	b.press("Restore")
	b.shows("town 0")
	b.click("nav a", "Tables")
	b.shows("Rows at the last flush")
	b.shoot("tables")

	t.Log("tokens")
	b.click("nav a", "Tokens")
	b.press("New token")
	b.set("name", "analysts")
	b.set("read", "dfs:///inbox\ntable://users")
	b.set("expires", "90d")
	b.shoot("token")
	b.press("Make")
	b.shows("not shown again", "active", "table://users")
	made := team{s.user, s.url, b.eval(`document.querySelector("[name=token]").value`)}
	made.gets(200, "GET", "/v1/files/inbox/a.csv", "")
	made.gets(403, "GET", "/v1/files/called", "")
	b.shoot("tokens")
	b.press("Revoke analysts")
	b.press("Revoke")
	b.shows("revoked")
	made.gets(401, "GET", "/v1/files/inbox/a.csv", "")
}

func TestDashboardByKeyboard(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	s.put("in/sales.csv", shopSales)
	b := openTab(t)
	enter := func(selector, pattern string) {
		t.Helper()
		b.reach(selector, pattern)
		b.Keyboard.MustType(input.Enter)
	}
	write := func(selector, text string) { t.Helper(); b.reach(selector, ""); b.MustInsertText(text) }
	named := func() {
		t.Helper()
		b.holds(`[...document.querySelectorAll("a, button, input, select, textarea, canvas")].filter((e) => e.checkVisibility())
			.every((e) => e.tabIndex === 0 && (e.ariaLabel || e.labels?.length || e.matches("a, button") && e.textContent))`)
	}

	b.MustNavigate(s.url)
	b.holds(`document.activeElement.type === "password"`)
	b.MustInsertText(token)
	b.Keyboard.MustType(input.Enter)
	b.shows("No jobs yet")
	enter("#skip", "")
	b.Keyboard.MustType(input.Tab)
	b.holds(`document.activeElement.name === "name"`)
	named()

	enter("nav a", "Files")
	enter("td a", "^in/")
	b.shows("sales.csv")
	named()
	enter("button", "^Rename sales.csv")
	b.holds(`document.activeElement.name === "to"`)
	b.Keyboard.MustType(input.Escape)
	b.holds(`document.activeElement.ariaLabel === "Rename sales.csv"`)
	b.Keyboard.MustType(input.Enter)
	b.holds(`document.activeElement.name === "to"`)
	b.MustInsertText("shops.csv")
	b.Keyboard.MustType(input.Enter)
	b.shows("shops.csv")

	enter("a", "Run a job on this")
	b.reach("[name=function]", "")
	b.Keyboard.MustType(input.ArrowDown)
	write("[name=output]", "dfs:///words")
	named()
	enter("button", "Start job")
	b.jobIs("succeeded")
	b.shows("function: wordcount")
	b.reach("canvas", "attempts on")
	b.Keyboard.MustType(input.Home)
	b.shows("task 0\nsucceeded")
	b.Keyboard.MustType(input.Equal)
	b.shows("Show all")
	named()

	enter("nav a", "SQL")
	write("[name=query]", "SELECT count(*) AS n FROM 'dfs:///in'")
	b.KeyActions().Press(input.ControlLeft).Type(input.Enter).MustDo()
	b.holds(cells("n|4"))
	b.reach(".grid", "")
	named()

	enter("nav a", "Tables")
	enter("button", "New table")
	write("[name=name]", "t")
	b.Keyboard.MustType(input.Enter)
	b.shows("This table has no rows")
	named()
	for tab, text := range map[string]string{"Functions": "Built in", "Cluster": "Stores up", "Tokens": "No team has a token"} {
		enter("nav a", tab)
		b.shows(text)
		named()
	}
	enter("button", "Sign out")
	b.shows("give the service's token")
}
