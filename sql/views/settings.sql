create or replace view metastore.settings as
select d.name, coalesce(s.value, d.default_value) as value, null as table_name, d.default_value, d.description
from metastore_private.setting_definitions() d
left join metastore_private.setting s on s.name = d.name and s.table_id is null
union all
select name, s.value, t.display_name, d.default_value, d.description
from metastore_private.setting s
join metastore_private.setting_definitions() d using (name)
join metastore_private.known_table t using (table_id);

comment on view metastore.settings is 'The catalog''s settings, then the tables that override them';
