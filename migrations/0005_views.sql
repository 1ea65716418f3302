create schema metastore_remote;
comment on schema metastore_remote is 'pg-metastore: the foreign tables behind the views of tables';

-- The password of the workers' query ports.
create table metastore_private.query_secret (
  only_row boolean primary key default true check (only_row),
  secret text not null default replace(gen_random_uuid()::text || gen_random_uuid()::text, '-', '')
);
insert into metastore_private.query_secret default values;

alter table metastore_private.worker add query_host text, add query_port integer, add query_has_tls boolean;
