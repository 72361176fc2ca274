// Runs one SQL statement in ClickHouse, and prints its result: node clickhouse.js SQL.
// The session's directory, which holds the spills, is created in $TMPDIR.
import { Session } from "chdb";

const session = new Session();
try {
  process.stdout.write(session.query(process.argv[2], "TabSeparated"));
} finally {
  session.close();
}
