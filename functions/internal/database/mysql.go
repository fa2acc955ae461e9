package database

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	driver "github.com/go-sql-driver/mysql"

	"example.com/drover/functions/mr"
)

// A mysql is a connection to MySQL or MariaDB.
type mysql struct {
	db   *sql.DB
	conn *sql.Conn
	name string
	id   uint64 // of the session
}

func openMySQL(ctx context.Context, address, password string, lockWait time.Duration) (Conn, error) {
	config, err := mysqlConfig(address)
	if err != nil {
		return nil, mr.Fatal(err)
	}
	// A writer of the output may keep the server waiting, which the task's own time limit bounds.
	seconds := strconv.Itoa(max(int(lockWait.Seconds()), 1))
	config.Passwd = cmp.Or(password, os.Getenv("MYSQL_PWD"))
	config.Params = map[string]string{"time_zone": "'+00:00'", "lock_wait_timeout": seconds, "innodb_lock_wait_timeout": seconds, "net_write_timeout": seconds, "autocommit": "1"}
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, mr.Fatal(err)
	}
	c := &mysql{db: sql.OpenDB(connector), name: config.DBName}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if c.conn, err = c.db.Conn(ctx); err == nil {
		err = c.conn.QueryRowContext(ctx, "SELECT CONNECTION_ID()").Scan(&c.id)
	}
	if err != nil {
		_ = c.db.Close()
		return nil, explainMySQL(err)
	}
	return c, nil
}

// mysqlConfig takes only the parameters that say how to reach the server, since the driver's others may open local files to it.
func mysqlConfig(address string) (*driver.Config, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	c := driver.NewConfig()
	c.User, c.Net, c.DBName, c.Logger = u.User.Username(), "tcp", strings.TrimPrefix(u.Path, "/"), &driver.NopLogger{}
	c.Addr = net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "3306"))
	c.MaxAllowedPacket = 0 // the server's
	mode := ""
	for name, values := range u.Query() {
		switch strings.ReplaceAll(strings.ToLower(name), "-", "") {
		case "user":
			c.User = values[0]
		case "socket":
			c.Net, c.Addr = "unix", values[0]
		case "tls", "sslmode":
			mode = strings.ToLower(values[0])
		case "sslca":
			pem, err := os.ReadFile(values[0])
			if c.TLS = (&tls.Config{RootCAs: x509.NewCertPool(), ServerName: u.Hostname()}); err != nil || !c.TLS.RootCAs.AppendCertsFromPEM(pem) {
				return nil, cmp.Or(err, fmt.Errorf("%s holds no certificate", values[0]))
			}
		default:
			return nil, fmt.Errorf("its parameters are user, socket, ssl-mode and ssl-ca, and not %q", name)
		}
	}
	modes := map[string]string{"": "preferred", "preferred": "preferred", "disabled": "false", "false": "false", "required": "skip-verify", "skip-verify": "skip-verify", "verify_ca": "true", "verify_identity": "true", "true": "true"}
	if c.TLSConfig = modes[mode]; c.TLSConfig == "" {
		return nil, fmt.Errorf("ssl-mode is DISABLED, PREFERRED, REQUIRED or VERIFY_IDENTITY, and not %q", mode)
	}
	return c, c.Apply(driver.TinyInt1IsBool(false))
}

// explainMySQL words a server's error, and says whether another try may end otherwise.
func explainMySQL(err error) error {
	e, ok := errors.AsType[*driver.MySQLError](err)
	switch {
	case errors.Is(err, driver.ErrInvalidConn):
		return errors.New("the connection to the database was lost")
	case !ok:
		return err
	case e.Number == 1045:
		return mr.Fatal(denial{errors.New(e.Message)})
	// Too many connections, a shutdown, a lock that took too long, a deadlock, and an interruption.
	case slices.Contains([]uint16{1040, 1203, 1226, 1053, 1205, 1213, 1317, 1927}, e.Number):
		return errors.New(e.Message)
	}
	return mr.Fatal(errors.New(e.Message))
}

func (c *mysql) Name() string { return c.name }

func (c *mysql) Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Param keeps an exact number from being compared as a floating one.
func (c *mysql) Param(_ int, col Column) string {
	if strings.HasSuffix(col.source, "INT") || col.source == "DECIMAL" {
		return fmt.Sprintf("CAST(? AS DECIMAL(65, %d))", col.scale)
	}
	return "?"
}

// IsNull is false for the date of zeros, unlike IS NULL.
func (c *mysql) IsNull(quoted string) string { return quoted + " <=> NULL" }

func anys(args []string) []any {
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg
	}
	return values
}

func (c *mysql) Exec(ctx context.Context, statement string, args ...string) (int64, error) {
	result, err := c.conn.ExecContext(ctx, statement, anys(args)...)
	if err != nil {
		return 0, explainMySQL(err)
	}
	return result.RowsAffected()
}

func (c *mysql) Ask(ctx context.Context, query string, args ...string) (all [][]string, err error) {
	rows, err := c.conn.QueryContext(ctx, query, anys(args)...)
	if err != nil {
		return nil, explainMySQL(err)
	}
	defer rows.Close()
	names, err := rows.Columns()
	cells, places := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range cells {
		places[i] = &cells[i]
	}
	for err == nil && rows.Next() {
		err = rows.Scan(places...)
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = cell.String
		}
		all = append(all, row)
	}
	return all, explainMySQL(cmp.Or(err, rows.Err()))
}

func (c *mysql) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	// The server does not notice that a client has gone until its statement ends.
	if c.conn.PingContext(ctx) != nil {
		_, _ = c.db.ExecContext(ctx, fmt.Sprint("KILL ", c.id))
	}
	_ = c.conn.Close()
	_ = c.db.Close()
}

func (c *mysql) tables(ctx context.Context, schema, name string) ([]Table, error) {
	rows, err := c.Ask(ctx, `SELECT table_schema, table_name, engine FROM information_schema.tables
		WHERE LOWER(table_schema) = LOWER(?) AND LOWER(table_name) = LOWER(?)`, cmp.Or(schema, c.name), name)
	rows = slices.DeleteFunc(rows, func(row []string) bool { // the server also takes accents for nothing
		return !strings.EqualFold(row[1], name) || !strings.EqualFold(row[0], cmp.Or(schema, c.name))
	})
	return tablesOf(c, rows), err
}

func (c *mysql) home(ctx context.Context, schema string) (string, error) {
	return first(c.Ask(ctx, "SELECT schema_name FROM information_schema.schemata WHERE schema_name = ?", cmp.Or(schema, c.name)))
}

// transactional reports whether a table has snapshots and rolls back.
func (c *mysql) transactional(ctx context.Context, t *Table) (bool, error) {
	answer, err := first(c.Ask(ctx, "SELECT transactions FROM information_schema.engines WHERE engine = ?", t.kind))
	return answer == "YES", err
}
