-- No table changes. Chunks may now be `SSC2`, so a release that cannot read them must refuse the database.
SELECT 1;
