package database

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"example.com/drover/functions/mr"
)

// A postgres is a connection to PostgreSQL.
type postgres struct {
	conn *pgconn.PgConn
	name string
}

func openPostgreSQL(ctx context.Context, address, password string, lockWait time.Duration) (Conn, error) {
	config, err := pgconn.ParseConfig(address)
	if err != nil {
		return nil, mr.Fatal(err)
	}
	if password != "" {
		config.Password = password
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	params := map[string]string{"application_name": "drover"}
	maps.Copy(params, config.RuntimeParams)
	params["client_encoding"], config.RuntimeParams = "UTF8", params
	conn, err := pgconn.ConnectConfig(ctx, config)
	if server, ok := errors.AsType[*pgconn.PgError](err); ok && server.Code == "28P01" {
		return nil, mr.Fatal(denial{errors.New(server.Message)})
	} else if failed, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		lines := strings.Split(failed.Unwrap().Error(), "\n") // one for each address, with TLS and without
		if server == nil {
			return nil, errors.New(lines[len(lines)-1])
		}
	}
	if err != nil {
		return nil, explainPostgreSQL(err)
	}
	c := &postgres{conn: conn}
	// These are no start-up parameters, since poolers refuse some of those.
	results, err := conn.Exec(ctx, fmt.Sprintf(`SET TimeZone = 'UTC'; SET DateStyle = 'ISO, YMD'; SET IntervalStyle = postgres; SET extra_float_digits = 3;
		SET bytea_output = hex; SET lock_timeout = %d; SELECT current_database()`, max(lockWait.Milliseconds(), 1))).ReadAll()
	if err != nil {
		c.Close()
		return nil, explainPostgreSQL(err)
	}
	c.name = string(results[len(results)-1].Rows[0][0])
	return c, nil
}

// explainPostgreSQL words a server's error, and says whether another try may end otherwise.
func explainPostgreSQL(err error) error {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	text := strings.Join(slices.DeleteFunc([]string{e.Message, strings.TrimSuffix(e.Detail, "."), strings.TrimSuffix(e.Hint, ".")}, func(s string) bool { return s == "" }), "; ")
	if place := regexp.MustCompile(`COPY \w+, line (\d+)(, column [^:]+)?`).FindStringSubmatch(e.Where); place != nil {
		text = "row " + place[1] + place[2] + ": " + text
	}
	// The classes of lost connections, transactions that must be repeated, scarce resources, shutdowns and I/O.
	if err = fmt.Errorf("%s", text); len(e.Code) == 5 && slices.Contains([]string{"08", "25", "40", "53", "57", "58"}, e.Code[:2]) && e.Code != "25006" || e.Code == "55P03" {
		return err
	}
	return mr.Fatal(err)
}

func (c *postgres) Name() string { return c.name }

func (c *postgres) Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (c *postgres) Param(n int, _ Column) string { return "$" + strconv.Itoa(n) }

// IsNull is false for a composite value whose members are all NULL, unlike IS NULL.
func (c *postgres) IsNull(quoted string) string { return quoted + " IS NOT DISTINCT FROM NULL" }

func (c *postgres) query(ctx context.Context, sql string, args []string, formats []int16) *pgconn.ResultReader {
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = []byte(arg)
	}
	return c.conn.ExecParams(ctx, sql, values, nil, nil, formats)
}

func (c *postgres) Exec(ctx context.Context, statement string, args ...string) (int64, error) {
	tag, err := c.query(ctx, statement, args, nil).Close()
	return tag.RowsAffected(), explainPostgreSQL(err)
}

func (c *postgres) Ask(ctx context.Context, query string, args ...string) (rows [][]string, err error) {
	result := c.query(ctx, query, args, nil)
	for result.NextRow() {
		row := make([]string, len(result.Values()))
		for i, cell := range result.Values() {
			row[i] = string(cell)
		}
		rows = append(rows, row)
	}
	_, err = result.Close()
	return rows, explainPostgreSQL(err)
}

func (c *postgres) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.conn.Close(ctx) // the server ends a session whose client has gone
	select {
	case <-c.conn.CleanupDone():
	case <-ctx.Done():
	}
}

func (c *postgres) tables(ctx context.Context, schema, name string) ([]Table, error) {
	rows, err := c.Ask(ctx, `SELECT nspname, relname, relkind FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND lower(relname) = lower($2::text COLLATE "C")
		AND CASE WHEN $1::text = '' THEN pg_table_is_visible(c.oid) ELSE lower(nspname) = lower($1::text COLLATE "C") END`, schema, name)
	return tablesOf(c, rows), err
}

func (c *postgres) home(ctx context.Context, schema string) (string, error) {
	return first(c.Ask(ctx, `SELECT nspname FROM pg_namespace WHERE lower(nspname) = lower(coalesce(nullif($1::text, ''), current_schema()::text) COLLATE "C")
		ORDER BY nspname::text = coalesce(nullif($1::text, ''), current_schema()::text) COLLATE "C" DESC`, schema))
}
