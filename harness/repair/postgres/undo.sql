
-- The table's rows in the windows of a repair, or with its keys, as a temporary table of this name.
CREATE OR REPLACE FUNCTION pg_temp.paritydrill_read(name text, repair_id bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE (
    SELECT format('CREATE TEMP TABLE %I ON COMMIT DROP AS
                   SELECT t.tableoid AS rel, t.ctid AS tid, pg_temp.paritydrill_image(t.*) AS image FROM %s AS t
                    WHERE %s AND %s',
                  name, attrelid::regclass,
                  CASE WHEN windows::jsonb ? 'key' THEN (
                    SELECT format('jsonb_build_array(%s) IN (SELECT jsonb_build_array(%s) FROM paritydrill_saved_rows
                                                              WHERE repair = %s)',
                                  string_agg(format('t.%I', k.attname), ', '),
                                  string_agg(format('(coalesce(old_row, new_row) ->> %L)::%s', k.attname,
                                                    format_type(k.atttypid, k.atttypmod)), ', '), repair_id)
                      FROM pg_attribute AS k
                     WHERE k.attrelid = qualified_name::regclass AND windows::jsonb -> 'key' ? k.attname)
                  ELSE format('t.%I IN (SELECT (coalesce(old_row, new_row) ->> %1$L)::%s FROM paritydrill_saved_rows
                                         WHERE repair = %s)', attname, format_type(atttypid, atttypmod), repair_id) END,
                  CASE WHEN metric_column IS NULL THEN 'true' ELSE format('t.%I = %L', metric_column, metric) END)
      FROM paritydrill_repairs JOIN pg_attribute ON attrelid = qualified_name::regclass AND attname = columns ->> 0
     WHERE id = repair_id);
END $$;

-- The latest repair, if the ID is 0.
CREATE OR REPLACE PROCEDURE pg_temp.paritydrill_undo(wanted_id bigint, undone_by text, allows_trigger_deletes boolean)
LANGUAGE plpgsql AS $$
DECLARE
  r record;
  target regclass;
  others text[];
  difference text;
BEGIN
  IF to_regclass('paritydrill_repairs') IS NULL THEN
    RAISE 'no repair has saved rows here, so there is none to undo';
  END IF;
  SELECT * INTO r FROM paritydrill_repairs WHERE wanted_id IN (id, 0) ORDER BY id DESC LIMIT 1 FOR UPDATE;
  IF NOT FOUND THEN
    RAISE 'there is no such repair' USING HINT = 'The table paritydrill_repairs lists them.';
  ELSIF r.undone_at IS NOT NULL THEN
    RAISE NOTICE 'repair % is undone already', r.id;
    RETURN;
  END IF;
  target := r.qualified_name;
  PERFORM pg_temp.paritydrill_open(target);
  CREATE TEMP TABLE paritydrill_saved ON COMMIT DROP AS
    SELECT CASE change WHEN 'added' THEN 'removed' WHEN 'removed' THEN 'added' ELSE change END AS change,
           old_row, new_row FROM paritydrill_saved_rows WHERE repair = r.id;
  others := ARRAY(SELECT jsonb_object_keys((SELECT coalesce(old_row, new_row) FROM paritydrill_saved LIMIT 1))
                  ORDER BY 1);
  IF others = '{}' THEN
    RAISE 'the saved rows of repair % have been deleted', r.id;
  ELSIF others <> ARRAY(SELECT attname::text COLLATE "default" FROM pg_attribute
                         WHERE attrelid = target AND attnum > 0 AND NOT attisdropped ORDER BY 1) THEN
    RAISE 'the columns of % have changed since repair %', target, r.id;
  END IF;
  others := ARRAY(SELECT unnest(others) EXCEPT SELECT jsonb_array_elements_text(r.columns));

  PERFORM pg_temp.paritydrill_read('paritydrill_before', r.id);
  SELECT format(CASE WHEN sum(side) > 0 THEN 'has the row %s' ELSE 'lacks the row %s' END, image) INTO difference
    FROM (SELECT image, 1 AS side FROM paritydrill_before
          UNION ALL SELECT new_row, -1 FROM paritydrill_saved WHERE new_row IS NOT NULL) AS sides
   GROUP BY image HAVING sum(side) <> 0 ORDER BY sum(side) DESC;
  IF FOUND THEN
    RAISE 'the rows have changed since repair %, and an undo would lose that: % %', r.id, target, difference
      USING HINT = 'If a later repair changed them, undo it first. The old values are in paritydrill_saved_rows.';
  END IF;
  RAISE NOTICE 'undoing repair % of %, made at % by %', r.id, target, r.restated_at, r.approver;
  IF NOT pg_temp.paritydrill_show(ARRAY(SELECT change FROM paritydrill_saved), (
       SELECT jsonb_agg(s || jsonb_build_object('before', s -> 'after', 'after', s -> 'before'))
         FROM jsonb_array_elements(r.sums) AS s)) THEN
    RETURN;
  END IF;

  INSERT INTO paritydrill_edits
    SELECT rel, tid, pg_temp.paritydrill_differences(new_row, old_row)
      FROM paritydrill_saved LEFT JOIN paritydrill_before ON image = new_row WHERE old_row IS DISTINCT FROM new_row;
  PERFORM pg_temp.paritydrill_edit(target, allows_trigger_deletes);
  PERFORM pg_temp.paritydrill_read('paritydrill_after', r.id);
  SELECT image INTO difference
    FROM (SELECT image - others AS image, 1 AS side FROM paritydrill_after
          UNION ALL SELECT old_row - others, -1 FROM paritydrill_saved WHERE old_row IS NOT NULL) AS sides
   GROUP BY image HAVING sum(side) <> 0;
  IF FOUND THEN
    RAISE 'the table does not keep this old row as it was written: %', difference;
  ELSIF EXISTS (SELECT image FROM paritydrill_after EXCEPT SELECT old_row FROM paritydrill_saved) THEN
    RAISE NOTICE 'the table''s triggers have set columns outside the contract';
  END IF;
  UPDATE paritydrill_repairs SET undone_at = now() WHERE id = r.id;
  INSERT INTO paritydrill_restatements
    SELECT now(), r.metric, r.table_name, r.version, r.windows, 'undo', undone_by, r.snapshot_sha256,
           count(*) - count(new_values), count(new_values) FROM paritydrill_edits;
  RAISE NOTICE 'repair % is undone', r.id;
END $$;
