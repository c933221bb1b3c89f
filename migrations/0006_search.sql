-- Finds a part of an address without reading every finding.
CREATE VIRTUAL TABLE finding_addresses USING fts5 (
    address, content = 'findings', content_rowid = 'id', tokenize = 'trigram', columnsize = 0
);
INSERT INTO finding_addresses (finding_addresses) VALUES ('rebuild');

CREATE TRIGGER finding_added AFTER INSERT ON findings BEGIN
    INSERT INTO finding_addresses (rowid, address) VALUES (new.id, new.address);
END;
CREATE TRIGGER finding_moved AFTER UPDATE OF address ON findings WHEN old.address != new.address BEGIN
    INSERT INTO finding_addresses (finding_addresses, rowid, address) VALUES ('delete', old.id, old.address);
    INSERT INTO finding_addresses (rowid, address) VALUES (new.id, new.address);
END;
CREATE TRIGGER finding_removed AFTER DELETE ON findings BEGIN
    INSERT INTO finding_addresses (finding_addresses, rowid, address) VALUES ('delete', old.id, old.address);
END;
