-- What release 0.1.0 writes: its schema, to the letter, and one thread of each kind. Never edit this file.

PRAGMA user_version = 1;

    CREATE TABLE store (identity TEXT NOT NULL, revision INTEGER NOT NULL, changed INTEGER);
    INSERT INTO store VALUES (hex(randomblob(8)), 0, NULL);

    CREATE TABLE threads (
        key INTEGER PRIMARY KEY AUTOINCREMENT, forum TEXT NOT NULL, number INTEGER NOT NULL,
        title TEXT NOT NULL, title_is_guessed INTEGER NOT NULL, solved INTEGER NOT NULL, accepted INTEGER,
        has_answer INTEGER NOT NULL, likes INTEGER NOT NULL, active INTEGER NOT NULL, UNIQUE (forum, number));
    CREATE TABLE bodies (key INTEGER PRIMARY KEY, posts TEXT NOT NULL);
    -- The last change to each thread, its removal included. The index follows this table.
    CREATE TABLE changes (revision INTEGER PRIMARY KEY, key INTEGER NOT NULL UNIQUE);

    -- Where sync stands, for each forum and each thread.
    CREATE TABLE walks (
        forum TEXT PRIMARY KEY, walk INTEGER NOT NULL, next_page INTEGER, listed_at INTEGER, synced_at INTEGER);
    CREATE TABLE visits (
        forum TEXT NOT NULL, number INTEGER NOT NULL, walk INTEGER, bumped INTEGER NOT NULL DEFAULT 0,
        fetched_at INTEGER, is_due INTEGER NOT NULL, failures INTEGER NOT NULL,
        PRIMARY KEY (forum, number)) WITHOUT ROWID;

UPDATE store SET revision = 4, changed = 1766000000;
INSERT INTO threads VALUES
    (1, 'https://discuss.pytorch.org', 1, 'Memory leak', 0, 1, 2, 1, 3, 1614834367),
    (2, 'https://discuss.pytorch.org', 2, 'A long thread', 1, 1, 30, 1, 0, 1614834367),
    (3, 'https://discuss.pytorch.org', 3, 'Only a title', 0, 1, NULL, 0, 0, 0),
    (4, 'https://forum.example', 1, 'Lunch menu', 0, 0, NULL, 0, 0, 0);
INSERT INTO bodies VALUES
    (1, '[{"number":1,"author":"ana","written":1614834367,"markdown":"It grows."},{"number":2,"author":"helper","written":1614834367,"markdown":"Detach:\n\n```python\nloss.item()\n```"}]'),
    (2, '[{"number":1,"author":"ana","written":1614834367,"markdown":"Why?"},{"number":30,"author":"helper","written":null,"markdown":"Opening…","is_excerpt":true}]'),
    (3, '[]'),
    (4, '[{"number":1,"author":null,"written":null,"markdown":"What is on it?"}]');
INSERT INTO changes VALUES (1, 1), (2, 2), (3, 3), (4, 4);
INSERT INTO walks VALUES ('https://discuss.pytorch.org', 1, NULL, NULL, 1766000000);
INSERT INTO visits VALUES
    ('https://discuss.pytorch.org', 1, 1, 1614834367, 1766000000, 0, 0),
    ('https://discuss.pytorch.org', 2, 1, 1614834367, 1766000000, 0, 0);
