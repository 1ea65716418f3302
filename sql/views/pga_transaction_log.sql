create or replace view axe_catalog.pga_transaction_log as
select job_id as lsn, job_id as txid, 0 as op_id, kind, arguments as attr from metastore_private.job;
